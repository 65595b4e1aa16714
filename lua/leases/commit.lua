#!lua
-- Writes a load's result under its lease, ends the lease and wakes the waiters. A result that may not be
-- stored is parked for them instead, so a key that is invalidated faster than it loads starves nobody.
-- Per item:
--   KEYS  entry, state
--   args  token; how long Redis keeps the entry, or '0' not to; the latest time at which it may be
--         stored, which is 0 if its tags were invalidated, or false for any time; its flags
--   bytes the rest of the entry
--   Returns how the load ended: see lib/state.lua
--@include each
--@include entry
--@include state
local PARK_MS = 2000
local DIRTY_MS = 30000

local states, ended = {}, {}
for i = 1, #KEYS / 2 do states[i] = KEYS[2 * i] end
local bareLeases = redis.call('MGET', unpack(states))

local endings = each(2, function(k, a, i)
  local entryKey, key, token, keep, storeBy = KEYS[k + 1], states[i], args[a + 1], args[a + 2], args[a + 3]
  local holder, waiters, dirty, again = bareLeases[i]
  if holder ~= token then
    holder, waiters, dirty, again = unpack(readState(key, 'token', 'waiters', 'dirty', 'again'), 1, 4)
    if holder ~= token then return LOST end
  end

  local entry = stamped(args[a + 4] + (again and DUE or 0), ARGV[i + 1])
  local discarded = dirty or (storeBy and now > storeBy)
  if not discarded and keep ~= '0' then
    redis.call('SET', entryKey, entry, 'PX', keep)
    ended[#ended + 1] = key
  else
    if not discarded then redis.call('UNLINK', entryKey) end
    redis.call('DEL', key)
    if waiters then redis.call('HSET', key, 'settled', token, 'parked', entry, 'parkedUntil', now + PARK_MS) end
    -- Kept so that the next load learns its reason.
    if discarded then redis.call('HSET', key, 'dirty', 1) end
    redis.call('PEXPIRE', key, discarded and DIRTY_MS or PARK_MS)
  end
  wake(waiters, entryKey)
  return (discarded and DISCARDED or STORED) + (again and 1 or 0)
end)
if #ended > 0 then redis.call('DEL', unpack(ended)) end
return endings
