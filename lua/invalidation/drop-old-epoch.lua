#!lua flags=allow-oom
-- Removes an entry whose tags are in an index that has been lost.
-- Per item:
--   KEYS  entry
--   args  the epoch of the index that exists now
--   Returns 1 if it was removed
--@include each
--@include entry

return each(1, function(k, a)
  local key = KEYS[k + 1]
  local flags = readHeader(key)
  if not flags or bit.band(flags, TAGGED) == 0 then return 0 end
  local epoch = redis.call('GETRANGE', key, HEADER_BYTES, HEADER_BYTES + 3)
  if epoch == struct.pack('>I4', args[a + 1]) then return 0 end
  return redis.call('UNLINK', key)
end)
