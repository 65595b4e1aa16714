#!lua flags=allow-oom
-- The semaphore behind an origin's concurrency. A process says which permits it keeps and how many it would
-- like in all, and gets those if they are free. Who should have how many is src/origins/limits/share-permits.ts.
-- KEYS  limits, the adaptive limit
-- ARGV  the process; a number that rises with each of its calls; the limit, or 0; for how long to pause an
--       origin whose limits have been wiped; the permits that it keeps, and its record with those; the permits
--       that it asks for, and its record with those
-- Returns { now, 1 if it has what it asked for, for how many ms the origin is paused, the adaptive limit,
--           the other processes' records }
--@include limits
local VALID_MS = 5000
local own, sequence, limit = 'p:' .. ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])

-- A wipe takes the record of the calls that are running or were just made, so those must be waited out.
if redis.call('HSETNX', limits, 'known', 1) == 1 then pause(tonumber(ARGV[4])) end

local taken, records, overtaken = 0, {}, false
local lapsed = eachProcess(function(field, held, itsSequence, record)
  if field == own then
    -- A call that timed out can arrive after a later one, and would give up permits that are in use.
    overtaken = itsSequence > sequence
  else
    taken = taken + held
    records[#records + 1] = record
  end
end)
for _, field in ipairs(lapsed) do redis.call('HDEL', limits, field) end

local granted = limit == 0 or taken + ARGV[7] <= limit
local held, record = unpack(ARGV, granted and 7 or 5)
if not overtaken then
  redis.call('HSET', limits, own, string.format('%d %d %d %s', now + VALID_MS, held, sequence, record))
end
return { now, granted and 1 or 0, pausedFor(), redis.call('GET', KEYS[2]), records }
