#!lua flags=allow-oom
-- Announces a worker and forgets the dead ones.
-- KEYS  workers
-- ARGV  the worker's description; how long it counts as alive, in ms
--@include time
redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
return redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
