#!lua flags=allow-oom
-- Removes a key's entry, and keeps running loads and sets from storing theirs.
-- Per item:
--   KEYS  write fence; the entries of three neighbouring versions; their states
--   args  0; or when the caller's own later `set` wrote the entry, which then stays
--   Returns how many entries were removed, or SPARED
--@include each
--@include entry
--@include invalidate
local SPARED = -1

-- Hardly any key is being loaded, and one command tells that for all.
local states = {}
for k = 0, #KEYS - 1, 7 do
  for i = 5, 7 do states[#states + 1] = KEYS[k + i] end
end
local anyState = redis.call('EXISTS', unpack(states)) > 0

return each(7, function(k, a)
  local spared = args[a + 1] ~= 0 and select(2, readHeader(KEYS[k + 3])) == args[a + 1]
  if anyState then fenceLoads(k) end
  fenceSets(k)
  return spared and SPARED or removeVersions(k)
end)
