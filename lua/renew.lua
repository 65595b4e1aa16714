#!lua flags=allow-oom
-- Extends a lease. One that has lapsed is extended too, as long as nobody has taken it over.
-- Per item:
--   KEYS  state
--   ARGV  token; lease in ms; how long to keep the state
--   Returns 1, or 0 if the lease is lost
--@include time
--@include each
--@include state

return each(1, function(k, a)
  local key = KEYS[k + 1]
  if readState(key, 'token')[1] ~= ARGV[a + 1] then return 0 end
  redis.call('HSET', key, 'until', now + ARGV[a + 2])
  redis.call('PEXPIRE', key, ARGV[a + 3])
  return 1
end)
