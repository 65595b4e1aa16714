#!lua flags=no-writes
-- Per item:
--   KEYS  a time series that add-to-series.lua writes
--   Returns { now, its slots }
--@include time
--@include each

return each(1, function(k) return { now, redis.call('HVALS', KEYS[k + 1]) } end)
