#!lua flags=allow-oom
-- A waiting reader reads a key again, with the state of its load. If one is running, it signs up for the result.
-- Per item:
--   KEYS  entry, state
--   args  the reader, as "id:number"; a wait of its own that has just run out, in ms, or 0
--   Returns { now, entry, 1 if a load is running, the longest wait that has run out,
--             and during a backoff its error and cause }
--@include each
--@include state
local OVERDUE_MS = 30000

return each(2, function(k, a)
  local stateKey, ranOut = KEYS[k + 2], args[a + 2]
  local entry = redis.call('MGET', KEYS[k + 1])[1]
  local state = readState(stateKey)
  local leased, overdue = isLeased(state), tonumber(state.overdue) or 0

  if leased then redis.call('HSET', stateKey, 'late', mergeReaders(state.late, args[a + 1])) end
  -- Only a reader that has an old entry to serve gains from knowing.
  if entry and ranOut > overdue then
    overdue = ranOut
    redis.call('HSET', stateKey, 'overdue', overdue)
    if redis.call('PTTL', stateKey) < OVERDUE_MS then redis.call('PEXPIRE', stateKey, OVERDUE_MS) end
  end

  local backoff = isBackingOff(state) and state or NO_STATE
  return { now, entry, leased and 1 or 0, overdue, backoff.error or false, backoff.cause or false }
end)
