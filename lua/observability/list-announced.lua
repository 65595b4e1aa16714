#!lua flags=no-writes
-- KEYS  a list that announce.lua writes
-- Returns its current members, the most recently announced last
--@include time
return redis.call('ZRANGE', KEYS[1], now, '+inf', 'BYSCORE')
