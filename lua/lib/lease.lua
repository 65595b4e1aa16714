--@include time
-- A lease lasts five seconds, and is renewed every second. A lapsed one stays on record for longer, so
-- that a worker whose event loop was blocked can still commit.
local LEASE_MS, RECORD_MS = 5000, '60000'
local LEASED_UNTIL = string.format('%d', now + LEASE_MS)

-- A state that is only a new lease is kept as a string, its token, so that one command makes it and a
-- batch's commit checks and removes all of its own in two. Gives the token and when the lease ends.
local function bareLease(key)
  local token = redis.call('MGET', key)[1]
  if token then return token, now + LEASE_MS - (RECORD_MS - redis.call('PTTL', key)) end
end
