#!lua flags=no-writes
-- KEYS  workers
-- Returns the descriptions of the workers that are alive
--@include time
return redis.call('ZRANGE', KEYS[1], now, '+inf', 'BYSCORE')
