#!lua flags=allow-oom
-- Flags an entry as due. The flag, not the job, carries the request: any reader that sees it asks again.
-- Per item:
--   KEYS  entry, state
--   Returns 1
--@include each
--@include entry
--@include state

return each(2, function(k)
  local entryKey, stateKey = KEYS[k + 1], KEYS[k + 2]
  local flags = readHeader(entryKey)
  if flags then redis.call('SETRANGE', entryKey, 1, string.char(bit.bor(flags, DUE))) end
  -- A running load began too early to count.
  if readState(stateKey).token then redis.call('HSET', stateKey, 'again', 1) end
  redis.call('HDEL', stateKey, 'retryAt')
  return 1
end)
