#!lua flags=allow-oom
-- The first step of a `set`. Any invalidation from here on replaces its token, and so stops the second.
-- Per item:
--   KEYS  write fence
--   args  the `set`'s token; how long the second step has, in ms
--   Returns 1
--@include each

return each(1, function(k, a)
  redis.call('SET', KEYS[k + 1], args[a + 1], 'PX', args[a + 2])
  return 1
end)
