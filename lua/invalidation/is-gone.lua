#!lua flags=allow-oom
-- Whether a key has no entry, and no load or set that could still store one. It does not count as a use
-- of the entry, so it leaves the order of eviction alone.
-- Per item:
--   KEYS  entry, state, write fence
--   Returns 1 if it is gone
--@include each
--@include invalidate

return each(3, function(k)
  if redis.call('EXISTS', KEYS[k + 1], KEYS[k + 2]) > 0 then return 0 end
  local fence = redis.call('MGET', KEYS[k + 3])[1]
  return (not fence or fence == INVALIDATED) and 1 or 0
end)
