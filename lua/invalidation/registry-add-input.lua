#!lua flags=allow-oom
-- ARGV  a pattern's fingerprint
-- Returns for how many ms it has been listed as an input
--@include registry
return now - listInput(ARGV[1])
