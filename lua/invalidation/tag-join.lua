#!lua
-- Enters values in their tags' index, before they are stored.
-- ARGV  as for every tag script; then per item: the epoch and counter from
--       tag-begin.lua, the entry's key, how long it may live in ms, the number of tags, the tags
-- Returns per item 1, or 0 if one of its tags has been invalidated since tag-begin.lua
--@include tags
local epoch = currentEpoch(ARGV[1], ARGV[2])
local counter, floor = unpack(redis.call('HMGET', meta, 'counter', 'floor'))
counter, floor = tonumber(counter) or 0, tonumber(floor) or 0

local function anyStampedSince(key, began, a, count)
  for i = 1, count do
    if (tonumber(redis.call('ZSCORE', key, ARGV[a + 4 + i])) or 0) > began then return true end
  end
end

local function join(a, count)
  local began = tonumber(ARGV[a + 1])
  if tonumber(ARGV[a]) ~= epoch or floor > began then return 0 end
  if counter > began and anyStampedSince(stamps, began, a, count) then return 0 end
  -- A load that began during a sweep may have read an input which the sweep had yet to reach.
  local swept = redis.call('ZCOUNT', sweeps, began + 1, '+inf') > 0
  if swept and anyStampedSince(sweeps, began, a, count) then return 0 end
  for i = 1, count do
    local member, goneAt = ARGV[a + 4 + i] .. ARGV[a + 2], nowMicros + ARGV[a + 3] * 1000
    -- Joining again always changes the score. That is how tag-leave.lua knows to leave the member alone.
    if redis.call('ZADD', members, 0, member) == 0 then
      goneAt = math.max(goneAt, (tonumber(redis.call('ZSCORE', expiry, member)) or 0) + 1)
    end
    redis.call('ZADD', expiry, goneAt, member)
  end
  return 1
end

local results, a = {}, 3
while a <= #ARGV do
  local count = tonumber(ARGV[a + 4])
  results[#results + 1] = join(a, count)
  a = a + 5 + count
end
-- So that the index stays bounded where only `set` writes and no worker runs.
prune(math.min(#ARGV, 256))
return results
