#!lua flags=allow-oom
-- Removes members whose entries have been invalidated, except those that have joined again since.
-- ARGV  the members, then the scores that tag-page.lua gave for them
-- Returns how many were removed
--@include tags
local count = #ARGV / 2
local scores, gone = redis.call('ZMSCORE', expiry, unpack(ARGV, 1, count)), {}
for i = 1, count do
  if (scores[i] or '') == ARGV[count + i] then gone[#gone + 1] = ARGV[i] end
end
if #gone == 0 then return 0 end
redis.call('ZREM', expiry, unpack(gone))
return redis.call('ZREM', members, unpack(gone))
