#!lua flags=no-writes
-- An entry with the time of the server that holds it, for a read that Cluster has redirected.
-- Per item:
--   KEYS  entry
--   Returns { now, the entry or nil }
--@include time
--@include each

return each(1, function(k) return { now, redis.call('MGET', KEYS[k + 1])[1] } end)
