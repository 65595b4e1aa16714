#!lua flags=no-writes
-- KEYS  a roster
-- Returns its current members, the most recently announced last
--@include time
return redis.call('ZRANGE', KEYS[1], now, '+inf', 'BYSCORE')
