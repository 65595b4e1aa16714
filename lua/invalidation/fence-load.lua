#!lua flags=allow-oom
-- Keeps a running load or set from storing its value. The entry stays.
-- Per item:
--   KEYS  a state or a write fence
--   args  0 for any; or an epoch, for those that joined the tag index of another epoch
--   Returns 1
--@include each
--@include invalidate

return each(1, function(k, a)
  local key, current = KEYS[k + 1], args[a + 1]
  local isFence = string.sub(key, -2) == ':x'
  local token = (isFence and redis.call('MGET', key) or { readState(key).token })[1]
  local epoch = tonumber(string.match(token or '', '^(%d+) '))
  if current ~= 0 and (not epoch or epoch == 0 or epoch == current) then return 1 end
  if not isFence then
    fenceLoad(key)
  elseif epoch then
    redis.call('SET', key, INVALIDATED, 'KEEPTTL')
  end
  return 1
end)
