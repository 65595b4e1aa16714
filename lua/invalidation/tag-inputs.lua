#!lua flags=allow-oom
-- Records patterns as inputs of other values, and lists all that are.
-- ARGV  as for every tag script; the fingerprints to add
-- Returns { epoch, all fingerprints }
--@include tags
if #ARGV > 2 then redis.call('SADD', inputs, unpack(ARGV, 3)) end
return { currentEpoch(ARGV[1], ARGV[2]), redis.call('SMEMBERS', inputs) }
