#!lua flags=no-writes
-- How an origin's queue stands.
-- KEYS  the queue's meta, limiter, prioritized, wait and active keys; asks
-- ARGV  the priorities that jobs can have
-- Returns { the time, 1 if it is paused, for how many ms it is held, how many jobs and keys wait, how many
--           jobs run, the id of the first job of each priority }
--@include time
--@include pause
local meta, limiter, prioritized, wait, active, asks = unpack(KEYS)

local jobs, heads = redis.call('ZCARD', prioritized) + redis.call('LLEN', wait), {}
if jobs > 0 then
  heads = redis.call('LRANGE', wait, -1, -1)
  for _, priority in ipairs(ARGV) do
    -- BullMQ scores a job by its priority in the upper 32 bits, and a counter in the lower.
    heads[#heads + 1] = redis.call('ZRANGE', prioritized, priority * 2 ^ 32, '+inf', 'BYSCORE', 'LIMIT', 0, 1)[1]
  end
end
return {
  now,
  redis.call('HEXISTS', meta, 'paused'),
  pausedFor(limiter),
  jobs + redis.call('HLEN', asks),
  redis.call('LLEN', active),
  heads,
}
