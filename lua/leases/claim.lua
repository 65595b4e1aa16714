#!lua
-- Grants the lease on a key that still needs a load.
-- Per item:
--   KEYS  entry, state, mark
--   args  token; the stamp that the asker saw; whether the job is only for readers that wait
--   Returns 8 * now + the verdict
--@include each
--@include entry
--@include invalidate

local GRANTED, GRANTED_AFTER_INVALIDATION, FRESH, BUSY, BACKOFF, UNWANTED = 0, 1, 2, 3, 4, 5
-- Added to either grant.
local TAKEN_OVER = 6

local function claim(k, a)
  local key, token, seen, onlyIfWanted = KEYS[k + 2], args[a + 1], args[a + 2], args[a + 3]
  local flags, writtenAt, ttl = readHeader(KEYS[k + 1])
  local fresh = flags and bit.band(flags, DUE) == 0 and writtenAt ~= seen and now < writtenAt + ttl

  local holder, leasedUntil, retryAt, wanted, dirty, again
  if fresh or onlyIfWanted or not redis.call('SET', key, token, 'NX', 'PX', RECORD_MS) then
    holder, leasedUntil, retryAt, wanted, dirty, again =
      unpack(readState(key, 'token', 'until', 'retryAt', 'wanted', 'dirty', 'again'), 1, 6)
    if holder ~= token then
      if fresh then return FRESH end
      if holder and now < tonumber(leasedUntil) then return BUSY end
      if retryAt and now < tonumber(retryAt) then return BACKOFF end
      -- A load that a dead worker left behind is finished even if its readers gave up meanwhile.
      if onlyIfWanted and not holder and not (wanted and now < tonumber(wanted)) then return UNWANTED end
      if dirty or again then redis.call('HDEL', key, 'dirty', 'again') end
      redis.call('HSET', key, 'token', token, 'until', LEASED_UNTIL)
      redis.call('PEXPIRE', key, RECORD_MS)
    end
  end
  -- A `set` leaves a mark and a dirty lease too, but it replaced the value, which is no reason to load.
  local invalidated = not flags and (dirty or redis.pcall('GET', KEYS[k + 3]) == INVALIDATED)
  return (invalidated and GRANTED_AFTER_INVALIDATION or GRANTED) + (holder and holder ~= token and TAKEN_OVER or 0)
end

return each(3, function(k, a) return 8 * now + claim(k, a) end)
