#!lua flags=allow-oom
-- Restores what a worker knows of an origin, and finds pending keys whose batch job may be lost. Every worker
-- runs it each second, so it writes only what differs, and looks no further into a queue that is empty.
-- KEYS  the queue's meta, limiter and marker keys; batched; then all that can hold work: the queue's
--       prioritized, wait, active, delayed and stalled keys, asks, and each pattern's pending set
-- ARGV  the origin's concurrency, or 0; how long to hold a wiped queue; then per pattern: its slug, and 1 if it loads in batches
-- Returns nil if there is no work, else { how many jobs and keys wait, per pattern the priority of its first pending key or 0 }
--@include backlog
local meta, limiter, marker, batched, prioritized, wait = unpack(KEYS, 1, 6)
local asks, patterns = KEYS[10], #KEYS - 10

local concurrency, known = unpack(redis.call('HMGET', meta, 'concurrency', 'forewarm'))
if ARGV[1] == '0' then
  if concurrency then redis.call('HDEL', meta, 'concurrency') end
elseif concurrency ~= ARGV[1] then
  redis.call('HSET', meta, 'concurrency', ARGV[1])
end
if not known then holdIfWiped(meta, limiter, ARGV[2]) end

local slugs = {}
for i = 1, patterns do slugs[i] = ARGV[2 * i + 1] end
for i, stored in ipairs(redis.call('HMGET', batched, unpack(slugs))) do
  if stored ~= ARGV[2 * i + 2] then redis.call('HSET', batched, slugs[i], ARGV[2 * i + 2]) end
end

if redis.call('EXISTS', unpack(KEYS, 5)) == 0 then return nil end

local jobs = redis.call('ZCARD', prioritized) + redis.call('LLEN', wait)
-- The wake-up may have been lost, and consumers that last heard of an empty queue do not poll it.
if jobs > 0 then redis.call('ZADD', marker, 0, '0') end

local priorities = {}
for i = 1, patterns do
  local score = tonumber(redis.call('ZRANGE', KEYS[i + 10], 0, 0, 'WITHSCORES')[2]) or 0
  priorities[i] = math.floor(score / PER_PRIORITY)
end
return { jobs + redis.call('HLEN', asks), priorities }
