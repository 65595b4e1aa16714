#!lua flags=allow-oom
-- ARGV  as for every tag script; how many to forget at most
-- Returns { epoch, how many were forgotten }
--@include tags
return { currentEpoch(ARGV[1], ARGV[2]), prune(tonumber(ARGV[3])) }
