#!lua flags=allow-oom
-- Grants the lease on a key that still needs a load. Otherwise it answers the key's readers, or signs them up
-- for the load that is running.
-- Per item:
--   KEYS  entry, state, write fence
--   args  token; the write time that the requester saw; whether to load even a fresh key; its readers, or false
--   Returns 'fresh', 'busy' or 'backoff'; or the error of a key that it has just quarantined; or, for a grant,
--     { now, 1 if the key was invalidated, 1 if a lapsed lease was taken over, how many workers died on it },
--     or `now` alone if the other three are 0
--@include each
--@include entry
--@include invalidate
local QUARANTINE_MS, SUSPECT_MS = 600000, 3600000
-- `isQuarantine` in src/leases/leases.ts knows it by its first words.
local QUARANTINE = 'LOAD_FAILED The key is quarantined: three workers in a row died while they loaded it. '
  .. 'It is tried again after 10 minutes, or once it is invalidated or refreshed'
local leasedUntil = string.format('%d', now + LEASE_MS)

return each(3, function(k, a)
  local entryKey, stateKey = KEYS[k + 1], KEYS[k + 2]
  local token, seen, evenIfFresh, asking = args[a + 1], args[a + 2], args[a + 3], args[a + 4]
  local flags, writtenAt, ttl = readHeader(entryKey)
  local state = readState(stateKey)
  local takenOver = state.token and state.token ~= token
  local deaths = (state.deaths and tonumber(state.deaths) or 0) + (takenOver and 1 or 0)

  -- The same token again is a repeat of a claim whose reply was lost.
  if state.token ~= token then
    local fresh = flags and bit.band(flags, DUE) == 0 and writtenAt ~= seen and now < writtenAt + ttl
    if fresh and not evenIfFresh then
      reply(asking, entryKey, 'retry')
      return 'fresh'
    end
    if isLeased(state) then
      if asking then redis.call('HSET', stateKey, 'late', mergeReaders(state.late, asking)) end
      return 'busy'
    end
    if isBackingOff(state) and not evenIfFresh then
      replyFailed(asking, entryKey, state.error, state.cause)
      return 'backoff'
    end

    local readers = mergeReaders(mergeReaders(state.readers, state.late), asking)
    if takenOver and state.isolated then
      -- The token stays, so that a holder which was only blocked can still commit.
      redis.call('HDEL', stateKey, 'isolated', 'readers', 'late', 'cause')
      redis.call('HSET', stateKey, 'error', QUARANTINE, 'failures', deaths, 'retryAt', now + QUARANTINE_MS)
      redis.call('PEXPIRE', stateKey, SUSPECT_MS)
      replyFailed(readers, entryKey, QUARANTINE)
      return QUARANTINE
    end

    if state.dirty or state.again or state.late then redis.call('HDEL', stateKey, 'dirty', 'again', 'late') end
    redis.call('HSET', stateKey, 'token', token, 'until', leasedUntil, 'readers', readers or '')
    if takenOver then redis.call('HSET', stateKey, 'deaths', deaths) end
    redis.call('PEXPIRE', stateKey, deaths > 0 and SUSPECT_MS or RECORD_MS)
  end

  -- A `set` leaves a fence and a dirty lease too, but it replaced the value, which is no reason to load.
  local invalidated = flags and bit.band(flags, OUTDATED) > 0
    or not flags and (state.dirty or redis.pcall('GET', KEYS[k + 3]) == INVALIDATED)
  -- A table in the reply costs Redis as much as a command.
  if not invalidated and deaths == 0 then return now end
  return { now, invalidated and 1 or 0, takenOver and 1 or 0, deaths }
end)
