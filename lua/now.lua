#!lua flags=no-writes
-- KEYS  any key, to choose the server
-- Returns its time in ms
--@include time
return now
