#!lua
-- Writes a load's result under its lease, ends the lease and wakes the waiters. A result that may not be
-- stored is parked for them instead, so a key that is invalidated faster than it loads starves nobody.
-- Per item:
--   KEYS  entry, state
--   ARGV  token; the entry; how long Redis keeps it, or 0 not to; the latest time at which it may be
--         stored, which is 0 if its tags were invalidated, or '' for any time
--   Returns how the load ended: see lib/state.lua
--@include each
--@include entry
--@include state
local PARK_MS = 2000
local DIRTY_MS = 30000

return each(2, function(k, a)
  local entryKey, key, token, keep = KEYS[k + 1], KEYS[k + 2], ARGV[a + 1], ARGV[a + 3]
  local holder, waiters, dirty, again = unpack(readState(key, 'token', 'waiters', 'dirty', 'again'), 1, 4)
  if holder ~= token then return LOST end

  local entry = stamped(ARGV[a + 2], again and DUE or 0)
  local discarded = dirty or (ARGV[a + 4] ~= '' and now > tonumber(ARGV[a + 4]))
  local storing = not discarded and keep ~= '0'
  if storing then
    redis.call('SET', entryKey, entry, 'PX', keep)
  elseif not discarded then
    redis.call('UNLINK', entryKey)
  end

  redis.call('DEL', key)
  if not storing and waiters then
    redis.call('HSET', key, 'settled', token, 'parked', entry, 'parkedUntil', now + PARK_MS)
  end
  -- Kept so that the next load learns its reason.
  if discarded then redis.call('HSET', key, 'dirty', 1) end
  if not storing then redis.call('PEXPIRE', key, discarded and DIRTY_MS or PARK_MS) end
  wake(waiters, entryKey)
  return (discarded and DISCARDED or STORED) + (again and 1 or 0)
end)
