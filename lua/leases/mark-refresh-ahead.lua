#!lua flags=allow-oom
-- Flags an entry as covered by refresh-ahead, so that readers leave it alone until that job is late.
-- Per item:
--   KEYS  entry
--   Returns { now, its first bytes or nil }
--@include each
--@include entry

return each(1, function(k)
  local key = KEYS[k + 1]
  local flags = readHeader(key)
  if not flags then return { now, false } end
  if bit.band(flags, AHEAD) == 0 then redis.call('SETRANGE', key, 1, string.char(bit.bor(flags, AHEAD))) end
  return { now, redis.call('GETRANGE', key, 0, HEADER_BYTES + 4) }
end)
