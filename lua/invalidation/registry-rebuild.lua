#!lua flags=allow-oom
-- Called before the tag index's list of inputs is read, and again with that list. If the registry is lost
-- in between, it may have held a newer input, and the token is lost with it.
-- ARGV  a token; in the second call also 'finish' and the fingerprints
-- Returns the token of the rebuild that is under way, or 'complete'
--@include registry
if ARGV[2] ~= 'finish' then
  redis.call('HSETNX', registry, 'inputs', ARGV[1])
elseif redis.call('HGET', registry, 'inputs') == ARGV[1] then
  for a = 3, #ARGV do listInput(ARGV[a]) end
  redis.call('HSET', registry, 'inputs', 'complete')
end
return redis.call('HGET', registry, 'inputs')
