#!lua
-- The second step of a `set`: invalidates, and writes the entry unless another write came in between.
-- Per item:
--   KEYS  as for invalidate.lua; the middle version is written
--   args  the token of its first step; the part of it that names the writer; how long Redis keeps the
--         entry; its flags
--   bytes the rest of the entry
--   Returns when it was written, or 0 if it was not
--@include each
--@include entry
--@include invalidate

return each(7, function(k, a, i)
  local entryKey, stateKey = KEYS[k + 3], KEYS[k + 6]
  local fence = redis.call('MGET', KEYS[k + 1])[1] or ''
  local _, _, _, times = readHeader(entryKey)
  removeVersions(k)
  fenceLoads(k)

  if fence ~= args[a + 1] then
    -- Two writers overlapped. Neither value is known to be the newer, so neither is kept and the origin
    -- decides. One writer's calls do have an order: its later one goes ahead.
    if not string.find(fence, args[a + 2], 1, true) then fenceSets(k) end
    return 0
  end

  -- PER goes on using the times of the last load.
  local rest = ARGV[i + 1]
  if times then rest = string.sub(rest, 1, 5) .. times .. string.sub(rest, 11) end
  redis.call('SET', entryKey, stamped(args[a + 4], rest), 'PX', args[a + 3])
  wakeReaders(stateKey, entryKey)
  redis.call('HDEL', stateKey, 'error', 'cause', 'failures', 'overdue')
  return now
end)
