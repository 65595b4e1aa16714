#!lua flags=allow-oom
-- Removes a key's entry, and keeps running loads and sets from storing theirs.
-- Per item:
--   KEYS  mark; the entries of three neighbouring versions; their states
--   Returns 1
--@include each
--@include invalidate

return each(7, function(k)
  invalidateVersions(k)
  redis.call('SET', KEYS[k + 1], INVALIDATED, 'PX', MARK_MS)
  return 1
end)
