#!lua flags=allow-oom
-- Read before a tagged value is loaded or set, and before a load reads its first input.
-- ARGV  as for every tag script; how long stamps must be kept for the load, in ms
-- Returns { epoch, counter }
--@include tags
local epoch = currentEpoch(ARGV[1], ARGV[2])
local counter, horizon = unpack(redis.call('HMGET', meta, 'counter', 'horizon'))
if tonumber(ARGV[3]) > (tonumber(horizon) or 30000) then redis.call('HSET', meta, 'horizon', ARGV[3]) end
-- A stamp whose writer died closes only when the counter passes its deadline.
counter = tonumber(counter) or 0
if counter < nowMicros - 1000000 then counter = advanceCounter() end
return { epoch, counter }
