#!lua flags=allow-oom
-- As invalidate.lua, but the middle version's entry stays until it is reloaded. Readers go on serving it and
-- ask for a refresh; inside a handler it is a miss.
-- Per item:
--   KEYS  as for invalidate.lua
--   Returns { how many entries were removed, when the marked entry was written or 0 if there is none }
--@include each
--@include entry
--@include invalidate

return each(7, function(k)
  fenceLoads(k)
  fenceSets(k)
  local flags, writtenAt = readHeader(KEYS[k + 3])
  if not flags then return { removeVersions(k), 0 } end
  redis.call('SETRANGE', KEYS[k + 3], 1, string.char(bit.bor(flags, OUTDATED, DUE)))
  return { redis.call('UNLINK', KEYS[k + 2], KEYS[k + 4]), writtenAt }
end)
