#!lua flags=allow-oom
-- The first step of invalidating tags: loads that began earlier can no longer join them.
-- ARGV  a candidate epoch; 1 if entries live on another server; the tags
-- Returns the epoch
--@include tags
local epoch = currentEpoch(ARGV[1], ARGV[2])
-- The counter follows the clock only so that old stamps can be told; it rises whatever the clock does.
local counter = math.max(nowMicros, (tonumber(redis.call('HGET', meta, 'counter')) or 0) + 1)
redis.call('HSET', meta, 'counter', counter)
for i = 3, #ARGV do redis.call('ZADD', stamps, counter, ARGV[i]) end
prune(16)
return epoch
