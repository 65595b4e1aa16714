#!lua flags=allow-oom
-- How the reload of an entry from mark-outdated.lua stands. It is removed if its load has failed.
-- Per item:
--   KEYS  entry, state, write fence
--   args  when it was written; whether to remove it in any case
--   Returns 'reloaded' or 'removed' once it is gone, and until then 'loading' or 'idle'
--@include each
--@include entry
--@include state

return each(3, function(k, a)
  local flags, writtenAt = readHeader(KEYS[k + 1])
  -- A newer entry that is marked is another call's to see to.
  if not flags or bit.band(flags, OUTDATED) == 0 or writtenAt ~= args[a + 1] then
    -- A write that changes nothing, so that the caller's wait for a replica covers whatever ended the entry.
    redis.call('SET', KEYS[k + 3], redis.call('MGET', KEYS[k + 3])[1] or '', 'XX', 'KEEPTTL')
    return flags and 'reloaded' or 'removed'
  end
  local state = readState(KEYS[k + 2])
  if args[a + 2] or (not state.token and (tonumber(state.retryAt) or 0) > 0) then
    redis.call('UNLINK', KEYS[k + 1])
    return 'removed'
  end
  return state.token and 'loading' or 'idle'
end)
