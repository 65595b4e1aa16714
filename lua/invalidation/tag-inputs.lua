#!lua flags=allow-oom
-- Records patterns as inputs of other values, and lists all that are.
-- ARGV  as for every tag script; the fingerprints to add
-- Returns { epoch, all fingerprints }
--@include tags
local epoch = currentEpoch(ARGV[1], ARGV[2])
if #ARGV > 2 then
  redis.call('SADD', inputs, unpack(ARGV, 3))
  -- An index of format 1 is one of format 2 without inputs.
  redis.call('HSET', meta, 'format', 2)
end
return { epoch, redis.call('SMEMBERS', inputs) }
