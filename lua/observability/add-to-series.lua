#!lua
-- Adds counts to the current slot of a ring, which is a hash of JSON objects: { t, name: count, ... }.
-- A repeat counts one flush twice.
-- Per item:
--   KEYS  the ring
--   args  a slot's length in ms; the number of slots; the counts by name. A name that starts with = is a
--         level, and replaces what the slot holds
--   Returns 1
--@include time
--@include each

return each(1, function(k, a)
  local ring, slotMs, slots = KEYS[k + 1], args[a + 1], args[a + 2]
  local start = now - now % slotMs
  local field = start / slotMs % slots
  local slot = cjson.decode(redis.call('HGET', ring, field) or '{}')
  if slot.t ~= start then slot = { t = start } end
  for name, count in pairs(args[a + 3]) do
    slot[name] = (string.sub(name, 1, 1) ~= '=' and slot[name] or 0) + count
  end
  redis.call('HSET', ring, field, cjson.encode(slot))
  redis.call('PEXPIRE', ring, slotMs * slots)
  return 1
end)
