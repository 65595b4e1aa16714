#!lua
-- Writes a load's result under its lease, ends the lease and wakes the waiters.
-- Per item:
--   KEYS  entry, state
--   ARGV  token; the entry; how long Redis keeps it, or 0 to hand it to the waiters alone
--   Returns 'stored' | 'parked' | 'lost'
--@include each
--@include entry
--@include state
local PARK_MS = 2000

return each(2, function(k, a)
  local entryKey, key, token, keep = KEYS[k + 1], KEYS[k + 2], ARGV[a + 1], ARGV[a + 3]
  local holder, waiters = unpack(readState(key, 'token', 'waiters'), 1, 2)
  if holder ~= token then return 'lost' end

  local entry = stamped(ARGV[a + 2])
  wake(waiters, entryKey)
  if keep ~= '0' then
    redis.call('SET', entryKey, entry, 'PX', keep)
    redis.call('DEL', key)
    return 'stored'
  end

  redis.call('DEL', entryKey, key)
  if waiters then
    redis.call('HSET', key, 'settled', token, 'parked', entry, 'parkedUntil', now + PARK_MS)
    redis.call('PEXPIRE', key, PARK_MS)
  end
  return 'parked'
end)
