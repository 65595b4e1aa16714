#!lua flags=allow-oom
-- Moves the booking of a call that began late to now, so that the call which takes its place in the next
-- span is not let in too soon after it. Bookings of the same time are interchangeable.
-- KEYS  the times of the last calls, as in acquire-rate-slot.lua
-- ARGV  the booked time; per, in ms
--@include time
local index = redis.call('LPOS', KEYS[1], ARGV[1], 'RANK', -1)
if not index or now <= tonumber(ARGV[1]) then return 0 end
redis.call('LSET', KEYS[1], index, string.format('%d', now))
redis.call('PEXPIRE', KEYS[1], ARGV[2], 'GT')
return 1
