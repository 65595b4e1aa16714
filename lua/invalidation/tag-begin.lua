#!lua flags=allow-oom
-- Read before a tagged value is loaded or set.
-- ARGV  a candidate epoch; 1 if entries live on another server; how long stamps must be kept for it, in ms
-- Returns { epoch, counter }
--@include tags
local epoch = currentEpoch(ARGV[1], ARGV[2])
local counter, horizon = unpack(redis.call('HMGET', meta, 'counter', 'horizon'))
if tonumber(ARGV[3]) > (tonumber(horizon) or 30000) then redis.call('HSET', meta, 'horizon', ARGV[3]) end
return { epoch, tonumber(counter) or 0 }
