#!lua flags=allow-oom
-- Pauses an origin on every worker.
-- KEYS  the queue's limiter
-- ARGV  for how many ms
--@include pause
pause(KEYS[1], tonumber(ARGV[1]))
return 1
