#!lua flags=allow-oom
-- Adds a process's measurements to the fleet's, from which the adaptive limit is worked out.
-- KEYS  the slowdowns
-- ARGV  a few dozen measurements
-- Returns the latest of the fleet's, oldest first
local KEPT, KEEP_MS = 128, 10000
redis.call('RPUSH', KEYS[1], unpack(ARGV))
redis.call('LTRIM', KEYS[1], -KEPT, -1)
redis.call('PEXPIRE', KEYS[1], KEEP_MS)
return redis.call('LRANGE', KEYS[1], 0, -1)
