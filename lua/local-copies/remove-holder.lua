#!lua flags=allow-oom
-- Ends the lease of a holder that has dropped its copies.
-- ARGV  lease; its name
--@include holders

forgetHolder(ARGV[2])
