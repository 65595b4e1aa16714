#!lua flags=allow-oom
-- Replaces the adaptive limit, unless another process has done so first. It lapses unless it is set again.
-- KEYS  the adaptive limit, the slowdowns
-- ARGV  the one that the caller saw, or ''; the new one
-- Returns 1 if it was replaced
local KEEP_MS = 30000
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'PX', KEEP_MS)
redis.call('DEL', KEYS[2])
return 1
