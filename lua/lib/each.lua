-- The items' arguments come as one JSON array, which costs both sides a fraction of as many arguments.
-- Where items have bytes too, those of item i are ARGV[i + 1].
local args = cjson.decode(ARGV[1])

-- Runs step(k, a, i) for each item i, whose first key and argument are KEYS[k + 1] and args[a + 1].
-- The caller bounds the number of items.
local function each(keysPerItem, step)
  local count = #KEYS / keysPerItem
  local argsPerItem = #args / count
  local results = {}
  for i = 1, count do
    results[i] = step((i - 1) * keysPerItem, (i - 1) * argsPerItem, i)
  end
  return results
end
