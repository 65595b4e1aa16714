#!lua flags=allow-oom
-- The first step of a `set`. Any invalidation from here on replaces the mark, and so stops the second.
-- Per item:
--   KEYS  mark
--   ARGV  "epoch token"
--   Returns 1
--@include each
--@include invalidate

return each(1, function(k, a)
  redis.call('SET', KEYS[k + 1], ARGV[a + 1], 'PX', MARK_MS)
  return 1
end)
