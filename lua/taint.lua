#!lua flags=allow-oom
-- Keeps a running load or set from storing its value. The entry stays.
-- Per item:
--   KEYS  a state or a mark
--   ARGV  0 for any; or an epoch, for those that joined the tag index of another epoch
--   Returns 1
--@include each
--@include invalidate

return each(1, function(k, a)
  local key, current = KEYS[k + 1], ARGV[a + 1]
  local isMark = string.sub(key, -2) == ':x'
  local epoch
  if isMark then
    local mark = redis.pcall('GET', key)
    epoch = type(mark) == 'string' and string.match(mark, '^(%d+) ')
    if not epoch then return 1 end
  else
    epoch = readState(key, 'epoch')[1] or '0'
  end
  if current ~= '0' and (epoch == '0' or epoch == current) then return 1 end
  if isMark then redis.call('SET', key, INVALIDATED, 'KEEPTTL') else taint(key) end
  return 1
end)
