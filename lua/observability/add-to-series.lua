#!lua
-- Adds counts to one slot of a time series: a hash of JSON objects, { t, name: count, ... }, whose fields are
-- used in rotation. A repeat counts one flush twice.
-- Per item:
--   KEYS  the series
--   args  a slot's length in ms; the number of slots; the counts by name; how many ms ago they were counted.
--         A name that starts with = is a level, and replaces what the slot holds
--   Returns 1, or 0 for counts that are older than the series
--@include time
--@include each

return each(1, function(k, a)
  local series, slotMs, slots, at = KEYS[k + 1], args[a + 1], args[a + 2], now - args[a + 4]
  local start = at - at % slotMs
  if start <= now - slotMs * slots then return 0 end
  local field = start / slotMs % slots
  local slot = cjson.decode(redis.call('HGET', series, field) or '{}')
  if slot.t ~= start then slot = { t = start } end
  for name, count in pairs(args[a + 3]) do
    slot[name] = (string.sub(name, 1, 1) ~= '=' and slot[name] or 0) + count
  end
  redis.call('HSET', series, field, cjson.encode(slot))
  redis.call('PEXPIRE', series, slotMs * slots)
  return 1
end)
