#!lua flags=allow-oom
-- Books an origin call under a rate limit: no span of `per` holds more than `max` of them. BullMQ's own
-- limiter counts jobs, not calls, and lets twice the limit through where two windows meet.
-- A repeat books a second call, which errs on the origin's side.
-- KEYS  limits; the times of the last `max` calls
-- ARGV  max; per, in ms
-- Returns { the ms to wait before calling, the booked time }, or { the ms for which the origin is now paused }
--@include limits
local calls, max, per = KEYS[2], tonumber(ARGV[1]), tonumber(ARGV[2])
local LONGEST_WAIT = 50

local oldest = tonumber(redis.call('LINDEX', calls, -max))
local wait = oldest and math.min(math.max(oldest + per - now, 0), per + LONGEST_WAIT) or 0
if wait > LONGEST_WAIT then pause(wait - LONGEST_WAIT / 2) end
local paused = pausedFor()
if paused > 0 then return { paused } end

local bookedAt = string.format('%d', now + wait)
redis.call('RPUSH', calls, bookedAt)
redis.call('LTRIM', calls, -max, -1)
redis.call('PEXPIRE', calls, per + LONGEST_WAIT)
return { wait, bookedAt }
