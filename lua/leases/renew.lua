#!lua flags=allow-oom
-- Extends a lease. One that has lapsed is extended too, as long as nobody has taken it over.
-- Per item:
--   KEYS  state
--   args  token
--   Returns 1, or 0 if the lease is lost
--@include each
--@include state

return each(1, function(k, a)
  local key = KEYS[k + 1]
  if readState(key, 'token')[1] ~= args[a + 1] then return 0 end
  redis.call('HSET', key, 'until', LEASED_UNTIL)
  redis.call('PEXPIRE', key, RECORD_MS)
  return 1
end)
