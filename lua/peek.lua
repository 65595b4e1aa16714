#!lua flags=allow-oom
-- A reader with nothing to serve looks again, and signs up to be woken.
-- Per item:
--   KEYS  entry, state
--   args  the reader's channel; the `settled` token that it has seen, or * on its first look
--   Returns { now, entry, token, leased, settled, parked, error, backingOff }
--@include each
--@include state
local WANTED_MS = 3000

return each(2, function(k, a)
  local key, channel, seen = KEYS[k + 2], args[a + 1], args[a + 2]
  local entry = redis.pcall('GET', KEYS[k + 1])
  if type(entry) ~= 'string' then entry = false end
  local token, leasedUntil, waiters, settled, parkedUntil, failure, retryAt =
    unpack(readState(key, 'token', 'until', 'waiters', 'settled', 'parkedUntil', 'error', 'retryAt'), 1, 7)

  waiters = waiters or ''
  if not string.find(waiters, channel, 1, true) then waiters = waiters .. ' ' .. channel end
  redis.call('HSET', key, 'waiters', waiters, 'wanted', now + WANTED_MS)
  keepAtLeast(key, WANTED_MS)

  local parked = false
  if parkedUntil and seen ~= '*' and seen ~= settled and now < tonumber(parkedUntil) then
    parked = redis.call('HGET', key, 'parked')
  end
  return {
    now, entry, token or false, (token and now < tonumber(leasedUntil)) and 1 or 0,
    settled or false, parked, failure or false, (retryAt and now < tonumber(retryAt)) and 1 or 0,
  }
end)
