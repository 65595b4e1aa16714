#!lua flags=allow-oom
-- Hands a lease back without a result. The job goes back to its queue, so nobody is woken.
-- Per item:
--   KEYS  state
--   args  token
--   Returns 1, or 0 if the lease was lost
--@include each
--@include state

return each(1, function(k, a)
  local key = KEYS[k + 1]
  if readState(key, 'token')[1] ~= args[a + 1] then return 0 end
  redis.call('HDEL', key, 'token', 'until')
  return 1
end)
