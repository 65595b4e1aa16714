#!lua flags=allow-oom
-- Pauses an origin on every worker.
-- KEYS  limits
-- ARGV  for how many ms
--@include limits
pause(tonumber(ARGV[1]))
return 1
