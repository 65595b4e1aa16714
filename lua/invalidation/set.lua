#!lua
-- The second step of a `set`: invalidates, and writes the entry unless another write came in between.
-- Per item:
--   KEYS  as for invalidate.lua; the middle version is written
--   args  the token of its first step; the part of it that names the writer; how long Redis keeps the
--         entry; its flags
--   bytes the rest of the entry
--   Returns 1 if it was written
--@include each
--@include entry
--@include invalidate

return each(7, function(k, a, i)
  local markKey, entryKey, stateKey = KEYS[k + 1], KEYS[k + 3], KEYS[k + 6]
  local mark = redis.pcall('GET', markKey)
  if type(mark) ~= 'string' then mark = '' end
  local _, _, _, times = readHeader(entryKey)
  invalidateVersions(k)

  if mark ~= args[a + 1] then
    -- Two writers overlapped. Neither value is known to be the newer, so neither is kept and the origin
    -- decides. One writer's calls do have an order: its later one goes ahead.
    if not string.find(mark, args[a + 2], 1, true) then redis.call('SET', markKey, INVALIDATED, 'PX', MARK_MS) end
    return 0
  end

  -- PER goes on using the times of the last load.
  local rest = ARGV[i + 1]
  if times then rest = string.sub(rest, 1, 5) .. times .. string.sub(rest, 11) end
  redis.call('SET', entryKey, stamped(args[a + 4], rest), 'PX', args[a + 3])
  wake(readState(stateKey, 'waiters')[1], entryKey)
  redis.call('HDEL', stateKey, 'waiters', 'error', 'failures')
  return 1
end)
