#!lua flags=allow-oom
-- Restores what a worker knows of an origin, and finds pending keys whose batch job may be lost.
-- KEYS  the queue's meta, prioritized and wait keys; batched, asks; the queue's limiter; then each pattern's pending set
-- ARGV  the origin's concurrency, or 0; how long to hold a wiped queue; then per pattern: its slug, and 1 if it loads in batches
-- Returns { how many jobs and keys wait, per pattern the priority of its first pending key or 0 }
--@include backlog
if ARGV[1] == '0' then
  redis.call('HDEL', KEYS[1], 'concurrency')
else
  redis.call('HSET', KEYS[1], 'concurrency', ARGV[1])
end
holdIfWiped(KEYS[1], KEYS[6], ARGV[2])

local priorities = {}
for i = 1, #KEYS - 6 do
  redis.call('HSET', KEYS[4], ARGV[2 * i + 1], ARGV[2 * i + 2])
  local score = tonumber(redis.call('ZRANGE', KEYS[i + 6], 0, 0, 'WITHSCORES')[2]) or 0
  priorities[i] = math.floor(score / PER_PRIORITY)
end
return { redis.call('ZCARD', KEYS[2]) + redis.call('LLEN', KEYS[3]) + redis.call('HLEN', KEYS[5]), priorities }
