#!lua flags=no-writes
-- How an origin stands, for those who only look.
-- KEYS  limits, the adaptive limit
-- Returns { now, for how many ms the origin is paused, the adaptive limit, the processes' records }
--@include limits
local records = {}
eachProcess(function(_, _, _, record) records[#records + 1] = record end)
return { now, pausedFor(), redis.call('GET', KEYS[2]), records }
