#!lua flags=allow-oom
-- Puts a worker on the fleet's list for a while, and forgets those whose time is up. Misses are routed by this
-- list, so it has no TTL, and a full Redis cannot evict it.
-- KEYS  the list, a sorted set scored by when each worker's time is up
-- ARGV  for how many ms; the worker's record
-- Returns 1 if it was not listed
--@include time
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
redis.call('PERSIST', KEYS[1])
return redis.call('ZADD', KEYS[1], now + ARGV[1], ARGV[2])
