--@include state
-- A key's mark is shared by its versions. It says that the key was written or invalidated a moment ago,
-- and holds its token while a `set` is under way.
local MARK_MS = 30000
local INVALIDATED = '1'

-- The running load may not store its result, and the next one need not wait out a backoff.
local function fenceLoad(stateKey)
  if readState(stateKey, 'token')[1] then redis.call('HSET', stateKey, 'dirty', 1) end
  redis.call('HDEL', stateKey, 'retryAt')
end

-- KEYS[k + 1] is the mark; then come the entries of three neighbouring versions, then their states.
local function invalidateVersions(k)
  redis.call('UNLINK', KEYS[k + 2], KEYS[k + 3], KEYS[k + 4])
  if redis.call('EXISTS', KEYS[k + 5], KEYS[k + 6], KEYS[k + 7]) == 0 then return end
  for i = 5, 7 do fenceLoad(KEYS[k + i]) end
end
