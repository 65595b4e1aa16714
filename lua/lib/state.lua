--@include time
-- A key's state is a hash beside its entry. It exists only around a load, and always has a TTL.
--   token, until    the lease, and when another worker may take it over. A token begins with the epoch of
--                   the tag index which its load joins, or 0, and a space
--   dirty, again    the running load was invalidated; or a refresh was asked for after it began
--   readers         the readers that asked before the load began. They may have its result even if it is dirty
--   late            the readers that came during it
--   overdue         the longest wait for this key that has run out, in ms
--   error, cause, failures, retryAt   the last failure, and the backoff
--   deaths, isolated                  how many workers died holding the lease; and whether this one loads it alone

-- A lease is renewed every second. A lapsed one stays on record for longer, so that a worker whose event
-- loop was blocked can still commit.
local LEASE_MS, RECORD_MS = 5000, '60000'
local DIRTY_MS = '30000'
local NO_STATE = {}

-- Gives its fields by name. It leaves a hash or nothing under the key, so it comes before any write to a state.
local function readState(stateKey)
  local fields = redis.pcall('HGETALL', stateKey)
  if #fields == 0 then
    if fields.err then redis.call('DEL', stateKey) end
    return NO_STATE
  end
  local state = {}
  for i = 1, #fields, 2 do state[fields[i]] = fields[i + 1] end
  return state
end

local function isLeased(state)
  return state['until'] and now < tonumber(state['until'])
end

local function isBackingOff(state)
  return state.retryAt and now < tonumber(state.retryAt)
end

-- A list of readers is text, "id:number id:number", in which each has the number of its latest request.
-- Either list may be false or nil.
local function mergeReaders(first, second)
  if not first or not second then return first or second end
  local numbers, merged = {}, {}
  for id, number in string.gmatch(first .. ' ' .. second, '(%w+):(%d+)') do
    if not numbers[id] or tonumber(number) > tonumber(numbers[id]) then numbers[id] = number end
  end
  for id, number in pairs(numbers) do merged[#merged + 1] = id .. ':' .. number end
  return table.concat(merged, ' ')
end

-- Sends each reader a reply, in the form that src/leases/replies.ts describes.
local function reply(readers, entryKey, kind, payload)
  if not readers or readers == '' then return end
  local channel = string.match(entryKey, '^(.-):{') .. ':reader:'
  for id, number in string.gmatch(readers, '(%w+):(%d+)') do
    redis.call('PUBLISH', channel .. id, kind .. ' ' .. number .. ' ' .. entryKey .. '\n' .. (payload or ''))
  end
end

local function replyFailed(readers, entryKey, error, cause)
  reply(readers, entryKey, 'failed', (cause or '') .. '\n' .. error)
end

-- What a script that ends a load returns.
local function ending(outcome, state)
  return state.again and { outcome, 'again' } or outcome
end

-- Follows an invalidated load, whose result went to its early readers only. The late ones get the next.
local function endDirty(stateKey, entryKey, late)
  reply(late, entryKey, 'retry')
  redis.call('HSET', stateKey, 'dirty', 1, 'readers', late or '')
  redis.call('PEXPIRE', stateKey, DIRTY_MS)
end

-- Tells everyone who waits for a key to read it again.
local function wakeReaders(stateKey, entryKey)
  local state = readState(stateKey)
  reply(mergeReaders(state.readers, state.late), entryKey, 'retry')
  redis.call('HDEL', stateKey, 'readers', 'late')
end
