#!lua
-- Does nothing. Redis refuses a script without flags where it would refuse a write: on a replica, and
-- at maxmemory.
-- KEYS  any key, to choose the server
return 1
