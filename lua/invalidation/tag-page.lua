#!lua flags=allow-oom
-- The next members of tags that are being swept. A sweep's first page stamps its tag, so that loads which
-- began earlier can no longer join it. An inherited tag's stamp then stays open until tag-close.lua.
-- ARGV  as for every tag script; then per item: the tag; the last member seen, or '' for the first page;
--       the deadline from the page before
-- Returns per item { epoch, counter, deadline, 1 if there may be more, members, their scores }.
--         The deadline is 0 if no stamp is open, and LAPSED if it closed while the sweep was held up
--@include tags
local OPEN_MICROS, LAPSED = 5000000, -1
local MEMBERS_PER_CALL, LEAST_MEMBERS = 256, 4
local epoch, counter = currentEpoch(ARGV[1], ARGV[2]), advanceCounter()
local room = MEMBERS_PER_CALL

local function open(tag, empty)
  redis.call('ZADD', stamps, counter, tag)
  if not isInherited(tag) then return 0 end
  if empty then
    -- The sweep is over already, which also ends any earlier one: see tag-close.lua.
    redis.call('ZADD', sweeps, 'XX', counter, tag)
    return 0
  end
  redis.call('ZADD', sweeps, counter + OPEN_MICROS, tag)
  return counter + OPEN_MICROS
end

local function keepOpen(tag, deadline)
  if deadline == 0 then return 0 end
  if deadline <= counter then return LAPSED end
  local stillOpen = (tonumber(redis.call('ZSCORE', sweeps, tag)) or 0) > counter
  if stillOpen then redis.call('ZADD', sweeps, counter + OPEN_MICROS, tag) end
  return counter + OPEN_MICROS
end

local function page(tag, after, deadline)
  local first, limit = after == '', math.max(room, LEAST_MEMBERS)
  local found = redis.call('ZRANGE', members, '(' .. (first and tag or after), '(' .. tag .. '\255', 'BYLEX', 'LIMIT', 0, limit)
  room = room - #found
  deadline = first and open(tag, #found == 0) or keepOpen(tag, deadline)
  local scores = #found > 0 and redis.call('ZMSCORE', expiry, unpack(found)) or {}
  return { epoch, counter, deadline, #found == limit and 1 or 0, found, scores }
end

local results = {}
for a = 3, #ARGV, 3 do results[#results + 1] = page(ARGV[a], ARGV[a + 1], tonumber(ARGV[a + 2])) end
prune(16 + #results)
return results
