#!lua flags=allow-oom
-- A worker reports its handlers' tags functions. Another function for the same key is forgotten once its
-- workers are silent. The last one stays, since readers go on writing while no worker runs.
-- ARGV  its 'tags' fields
-- Returns the registry as it was before: fields and values, in turns
--@include registry
local SILENT_MS, FIELDS_PER_COMMAND = 5000, 1000
local before, reported = redis.call('HGETALL', registry), {}
local function keyOf(field) return string.match(field, '^tags %S+') end

for _, field in ipairs(ARGV) do reported[keyOf(field)] = field end
for i = 1, #before, 2 do
  local own = reported[keyOf(before[i]) or '']
  if own and own ~= before[i] and now - before[i + 1] > SILENT_MS then redis.call('HDEL', registry, before[i]) end
end
for first = 1, #ARGV, FIELDS_PER_COMMAND do
  local renewed = {}
  for a = first, math.min(#ARGV, first + FIELDS_PER_COMMAND - 1) do
    renewed[#renewed + 1], renewed[#renewed + 2] = ARGV[a], string.format('%d', now)
  end
  redis.call('HSET', registry, unpack(renewed))
end
return before
