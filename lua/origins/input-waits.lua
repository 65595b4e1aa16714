#!lua flags=allow-oom
-- Writes or reads the record of which inputs a key's load is waiting for.
-- Per item:
--   KEYS  the record
--   args  its new text; '' to remove it; or false to read it
--   Returns the record, if it was read
--@include each

return each(1, function(k, a)
  local key, record = KEYS[k + 1], args[a + 1]
  if not record then return redis.call('MGET', key)[1] end
  if record == '' then
    redis.call('DEL', key)
  else
    redis.call('SET', key, record, 'PX', '1000')
  end
  return false
end)
