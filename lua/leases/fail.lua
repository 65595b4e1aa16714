#!lua flags=allow-oom
-- Records a failed load under its lease, starts the backoff and wakes the waiters. The entry stays.
-- Per item:
--   KEYS  entry, state
--   args  token; the error as "CODE message"; least and greatest backoff in ms; a draw between 0 and 1
--   Returns how the load ended: see lib/state.lua
--@include each
--@include state

return each(2, function(k, a)
  local key, token = KEYS[k + 2], args[a + 1]
  local holder, waiters, failures, again = unpack(readState(key, 'token', 'waiters', 'failures', 'again'), 1, 4)
  if holder ~= token then return LOST end

  local least, greatest = args[a + 3], args[a + 4]
  failures = (tonumber(failures) or 0) + 1
  local backoff = math.min(greatest, least * 2 ^ math.min(failures - 1, 40))
  backoff = math.floor(math.max(least, backoff * (1 - args[a + 5] / 4)))

  redis.call('HDEL', key, 'token', 'until', 'waiters', 'parked', 'parkedUntil')
  redis.call('HSET', key, 'settled', token, 'error', args[a + 2], 'failures', failures, 'retryAt', again and 0 or now + backoff)
  -- The count outlives the backoff, so that the next failure backs off further.
  redis.call('PEXPIRE', key, 2 * backoff + 10000)
  wake(waiters, KEYS[k + 1])
  return FAILED + (again and 1 or 0)
end)
