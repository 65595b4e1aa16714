#!lua flags=allow-oom
-- Extends a lease. One that has lapsed is extended too, as long as nobody has taken it over.
-- Per item:
--   KEYS  state
--   args  token; whether the key is now loaded alone, as a suspect: true, false or 'unchanged'
--   Returns 1, or 0 if the lease is lost
--@include each
--@include state

return each(1, function(k, a)
  local stateKey = KEYS[k + 1]
  local state = readState(stateKey)
  if state.token ~= args[a + 1] then return 0 end
  redis.call('HSET', stateKey, 'until', math.max(tonumber(state['until']), now + LEASE_MS))
  if args[a + 2] == true then redis.call('HSET', stateKey, 'isolated', 1) end
  if args[a + 2] == false then redis.call('HDEL', stateKey, 'isolated') end
  redis.call('PEXPIRE', stateKey, RECORD_MS, 'GT')
  return 1
end)
