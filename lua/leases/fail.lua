#!lua flags=allow-oom
-- Records a failed load under its lease, starts the backoff and answers the readers. The entry stays.
-- Per item:
--   KEYS  entry, state
--   args  token; the error as "CODE message"; its cause, as JSON; least and greatest backoff in ms; a draw
--         between 0 and 1; whether its tags were invalidated during the load
--   Returns 'failed' or 'lost'; as { that, 'again' } if a refresh was asked for during the load
--@include each
--@include state

return each(2, function(k, a)
  local entryKey, stateKey = KEYS[k + 1], KEYS[k + 2]
  local token, error, cause, least, greatest, draw, tagsInvalidated = unpack(args, a + 1, a + 7)
  local state = readState(stateKey)
  local readers, late = state.readers, state.late
  if state.token ~= token then return 'lost' end
  redis.call('HDEL', stateKey, 'token', 'until', 'readers', 'late', 'deaths', 'isolated')

  -- The invalidation may have mended the cause. Like a value, the failure is only for those who asked before.
  if state.dirty or tagsInvalidated then
    replyFailed(readers, entryKey, error, cause)
    endDirty(stateKey, entryKey, late)
    return ending('failed', state)
  end

  local failures = (tonumber(state.failures) or 0) + 1
  local backoff = math.min(greatest, least * 2 ^ math.min(failures - 1, 40))
  backoff = math.floor(math.max(least, backoff * (1 - draw / 4)))
  local retryAt = state.again and 0 or now + backoff
  redis.call('HSET', stateKey, 'error', error, 'cause', cause, 'failures', failures, 'retryAt', retryAt)
  -- The count outlives the backoff, so that the next failure backs off further.
  redis.call('PEXPIRE', stateKey, 2 * backoff + 10000)
  replyFailed(mergeReaders(readers, late), entryKey, error, cause)
  return ending('failed', state)
end)
