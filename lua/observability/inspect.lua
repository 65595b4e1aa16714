#!lua flags=no-writes
-- What an operator may see of a key: everything but its value.
-- Per item:
--   KEYS  entry, state
--   Returns { now, the entry's first bytes, its length, until, dirty, failures, retryAt, error }
--@include each
--@include entry

return each(2, function(k)
  local head, length = redis.pcall('GETRANGE', KEYS[k + 1], 0, HEADER_BYTES + 4), redis.pcall('STRLEN', KEYS[k + 1])
  if type(head) ~= 'string' then head, length = '?', 1 end
  local state = redis.pcall('HMGET', KEYS[k + 2], 'until', 'dirty', 'failures', 'retryAt', 'error')
  return { now, head, length, state[1] or false, state[2] or false, state[3] or false, state[4] or false, state[5] or false }
end)
