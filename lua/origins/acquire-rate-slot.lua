#!lua flags=allow-oom
-- Books an origin call under a rate limit: no span of `per` holds more than `max` of them. BullMQ's own
-- limiter counts jobs that make no call, and lets twice the limit through where two windows meet.
-- A repeat books a second call, which errs on the origin's side.
-- KEYS  the queue's limiter; the times of the last `max` calls
-- ARGV  max; per, in ms
-- Returns { the ms to wait before calling, the booked time }, or { -1 } if the job must go back to its
--   queue, which is now paused
--@include time
--@include pause
local limiter, calls, max, per = KEYS[1], KEYS[2], tonumber(ARGV[1]), tonumber(ARGV[2])
local LONGEST_WAIT = 50

if pausedFor(limiter) > 0 then return { -1 } end
local oldest = tonumber(redis.call('LINDEX', calls, -max))
local wait = oldest and math.min(math.max(oldest + per - now, 0), per + LONGEST_WAIT) or 0
if wait > LONGEST_WAIT then
  pause(limiter, wait - LONGEST_WAIT / 2)
  return { -1 }
end
local bookedAt = string.format('%d', now + wait)
redis.call('RPUSH', calls, bookedAt)
redis.call('LTRIM', calls, -max, -1)
redis.call('PEXPIRE', calls, per + LONGEST_WAIT)
return { wait, bookedAt }
