#!lua flags=allow-oom
-- A reader with nothing to serve looks again, and signs up to be woken. Not if an entry has landed since
-- its last look: that nearly always ends the wait, and the state would be written for nobody.
-- Per item:
--   KEYS  entry, state
--   args  the reader's channel; the `settled` token that it has seen, or * on its first look; the
--         stamp of the entry that it has seen
--   Returns { now, entry, token, leased, settled, parked, error, backingOff, signedUp }
--@include each
--@include entry
--@include state
local WANTED_MS = 3000

return each(2, function(k, a)
  local key, channel, seen = KEYS[k + 2], args[a + 1], args[a + 2]
  local entry = redis.pcall('GET', KEYS[k + 1])
  if type(entry) ~= 'string' then entry = false end
  local token, leasedUntil, waiters, settled, parkedUntil, failure, retryAt =
    unpack(readState(key, 'token', 'until', 'waiters', 'settled', 'parkedUntil', 'error', 'retryAt'), 1, 7)

  local writtenAt = entry and seen ~= '*' and select(2, readHeader(KEYS[k + 1]))
  local landed = writtenAt and writtenAt ~= args[a + 3]
  if not landed then
    waiters = waiters or ''
    if not string.find(waiters, channel, 1, true) then waiters = waiters .. ' ' .. channel end
    redis.call('HSET', key, 'waiters', waiters, 'wanted', now + WANTED_MS)
    if redis.call('PTTL', key) < WANTED_MS then redis.call('PEXPIRE', key, WANTED_MS) end
  end

  local parked = false
  if parkedUntil and seen ~= '*' and seen ~= settled and now < tonumber(parkedUntil) then
    parked = redis.call('HGET', key, 'parked')
  end
  return {
    now, entry, token or false, (token and now < tonumber(leasedUntil)) and 1 or 0,
    settled or false, parked, failure or false, (retryAt and now < tonumber(retryAt)) and 1 or 0, landed and 0 or 1,
  }
end)
