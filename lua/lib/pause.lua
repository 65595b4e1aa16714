-- BullMQ hands out no job while its limiter's count is at the maximum. A pause is never shortened.
local FULL = '9007199254740991'

local function pausedFor(limiter)
  return redis.call('GET', limiter) == FULL and math.max(redis.call('PTTL', limiter), 0) or 0
end

local function pause(limiter, ms)
  if ms > pausedFor(limiter) then redis.call('SET', limiter, FULL, 'PX', ms) end
end
