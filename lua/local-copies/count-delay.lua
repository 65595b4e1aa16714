#!lua flags=allow-oom
-- Notes that a write had to wait for a holder.
-- ARGV  lease; its name
--@include holders

if redis.call('HEXISTS', registry, 'h:' .. ARGV[2]) == 1 then
  redis.call('HINCRBY', registry, 'd:' .. ARGV[2], 1)
end
