--@include state
-- A key's write fence is shared by its versions. It says that the key was written or invalidated a moment
-- ago, and holds the token of a `set` that is under way.
local FENCE_MS = '30000'
local INVALIDATED = '1'

-- The running load may not store its result, and the next one need not wait out a backoff.
local function fenceLoad(stateKey)
  if readState(stateKey).token then redis.call('HSET', stateKey, 'dirty', 1) end
  redis.call('HDEL', stateKey, 'retryAt')
end

-- In these three, KEYS[k + 1] is the write fence; then come the entries of three neighbouring versions, then
-- their states.
local function fenceLoads(k)
  if redis.call('EXISTS', KEYS[k + 5], KEYS[k + 6], KEYS[k + 7]) == 0 then return end
  for i = 5, 7 do fenceLoad(KEYS[k + i]) end
end

local function fenceSets(k)
  redis.call('SET', KEYS[k + 1], INVALIDATED, 'PX', FENCE_MS)
end

local function removeVersions(k)
  return redis.call('UNLINK', KEYS[k + 2], KEYS[k + 3], KEYS[k + 4])
end
