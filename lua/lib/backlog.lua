--@include pause
-- An origin's backlog. Beside BullMQ's own keys it has, for keys that wait without a job of their own:
--   batched   hash: a pattern's slug -> 1 if its handler is loadMany, else 0
--   pending   sorted set per pattern: "slug name", scored by priority and then by when it was asked for
--   asks      hash: "slug name" -> the ask as a job carries it, with "at" and "waiting" last
local PER_PRIORITY = 1e13

-- A wipe takes the record of the calls that are running or were just made. So an origin with limits is
-- held until those are over. `holdMs` is 0 from a worker that is starting.
local function holdIfWiped(meta, limiter, holdMs)
  if redis.call('HSET', meta, 'forewarm', 1) == 1 and holdMs ~= '0' then pause(limiter, tonumber(holdMs)) end
end
