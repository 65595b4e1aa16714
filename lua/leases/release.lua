#!lua flags=allow-oom
-- Hands a lease back without a result. Its readers are told to read again, and so to ask again.
-- Per item:
--   KEYS  entry, state
--   args  token
--   Returns 1, or 0 if the lease was lost
--@include each
--@include state

return each(2, function(k, a)
  local stateKey = KEYS[k + 2]
  if readState(stateKey).token ~= args[a + 1] then return 0 end
  wakeReaders(stateKey, KEYS[k + 1])
  redis.call('HDEL', stateKey, 'token', 'until', 'isolated')
  return 1
end)
