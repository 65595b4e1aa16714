--@include each
--@include entry
--@include state
-- A stored entry past this size is not sent along: Redis drops a subscriber that falls 32 MB behind.
local LARGEST_SENT = 16384

local function isFresh(entryKey)
  local flags, writtenAt, ttl = readHeader(entryKey)
  return flags and now < writtenAt + ttl
end

-- The body of commit.lua, which describes the items.
local function commitEach(hasRoom)
  return each(2, function(k, a, i)
    local entryKey, stateKey = KEYS[k + 1], KEYS[k + 2]
    local token, keep, storeBy, flags, superseded, asked = unpack(args, a + 1, a + 6)
    local state = readState(stateKey)
    local readers, late = state.readers, state.late
    local entry = stamped(flags + (state.again and DUE or 0), ARGV[i + 1])

    if state.token ~= token then
      -- A full Redis may evict every lease as soon as it is granted, and the readers must still be answered.
      if redis.call('EXISTS', entryKey, stateKey) == 0 then reply(asked, entryKey, 'value', entry) end
      return 'lost'
    end
    redis.call('DEL', stateKey)

    -- The readers that asked before the load began get even a result that may not be stored. So a key that
    -- is invalidated faster than it loads starves nobody: the late ones get the next result.
    if state.dirty or (storeBy and now > storeBy) then
      reply(readers, entryKey, 'value', entry)
      endDirty(stateKey, entryKey, late)
      return ending('discarded', state)
    end

    local stored = hasRoom and keep ~= '0' and not (superseded and isFresh(entryKey))
    if stored then
      redis.call('SET', entryKey, entry, 'PX', keep)
    elseif keep == '0' then
      redis.call('UNLINK', entryKey)
    end
    if stored and #entry > LARGEST_SENT then
      reply(mergeReaders(readers, late), entryKey, 'retry')
    else
      reply(mergeReaders(readers, late), entryKey, 'value', entry)
    end
    return ending((stored or keep == '0') and 'stored' or 'discarded', state)
  end)
end
