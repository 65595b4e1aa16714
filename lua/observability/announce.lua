#!lua flags=allow-oom
-- Puts members on a list for a while, and forgets those whose time is up.
-- KEYS  the list, a sorted set scored by when each member's time is up
-- ARGV  for how many ms; the members
--@include time
for i = 2, #ARGV do redis.call('ZADD', KEYS[1], now + ARGV[1], ARGV[i]) end
if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[1]) then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
