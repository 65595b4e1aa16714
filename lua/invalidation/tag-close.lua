#!lua flags=allow-oom
-- Ends the sweeps of inherited tags: loads that begin from here on may join them again.
-- Only the sweep that began last closes a stamp. It has done the work of all before it, but not the reverse.
-- ARGV  as for every tag script; then per item: the tag; the epoch and counter of its first page; the
--       deadline of its last
-- Returns per item 1, or 0 if the stamp did not stay open for the whole sweep
--@include tags
local epoch, counter = currentEpoch(ARGV[1], ARGV[2]), advanceCounter()

local function close(tag, openedIn, openedAt, deadline)
  if openedIn ~= epoch or deadline <= counter then return 0 end
  if tonumber(redis.call('ZSCORE', stamps, tag)) == openedAt then redis.call('ZADD', sweeps, counter, tag) end
  return 1
end

local results = {}
for a = 3, #ARGV, 4 do
  results[#results + 1] = close(ARGV[a], tonumber(ARGV[a + 1]), tonumber(ARGV[a + 2]), tonumber(ARGV[a + 3]))
end
return results
