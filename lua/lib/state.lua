--@include lease
-- A key's state is a hash beside its entry. It exists only around a load, and always has a TTL.
--   token, until      the lease, and when another worker may take it over. A token begins with the epoch
--                     of the tag index which its load joins, or 0, and a space
--   dirty, again      the running load was invalidated; or a refresh was asked for after it began
--   waiters, wanted   the channels of the readers that wait, and until when a job for them is worth running
--   settled           the token of the last load that failed or was parked
--   parked, parkedUntil   that load's entry, for its waiters alone
--   error, failures, retryAt   the last failure, and the backoff

-- Leaves a hash or nothing under the key, so it comes before any write to a state.
local function readState(key, ...)
  local token, leasedUntil = bareLease(key)
  if token then
    redis.call('DEL', key)
    redis.call('HSET', key, 'token', token, 'until', leasedUntil)
    redis.call('PEXPIRE', key, RECORD_MS)
  end
  local fields = redis.pcall('HMGET', key, ...)
  if fields.err then
    redis.call('DEL', key)
    return {}
  end
  return fields
end

local function wake(waiters, entryKey)
  if not waiters then return end
  for channel in string.gmatch(waiters, '%S+') do
    redis.call('PUBLISH', channel, entryKey)
  end
end

-- How a load ended, as one number: the outcome, plus 1 if a refresh was asked for during it.
local STORED, DISCARDED, FAILED, LOST = 0, 2, 4, 6
