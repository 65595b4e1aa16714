-- Runs step(k, a) once per item, where KEYS[k + 1] and ARGV[a + 1] are the item's first key and argument.
-- The caller bounds the number of items.
local function each(keysPerItem, step)
  local count = #KEYS / keysPerItem
  local argsPerItem = #ARGV / count
  local results = {}
  for i = 0, count - 1 do
    results[i + 1] = step(i * keysPerItem, i * argsPerItem)
  end
  return results
end
