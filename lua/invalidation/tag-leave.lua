#!lua flags=allow-oom
-- Removes members whose entries are gone, except those that have joined again since they were listed.
-- ARGV  as for every tag script; the members; the scores that they were listed with
-- Returns how many were removed
--@include tags
local count = (#ARGV - 2) / 2
local scores, gone = redis.call('ZMSCORE', expiry, unpack(ARGV, 3, 2 + count)), {}
for i = 1, count do
  if (scores[i] or '') == ARGV[2 + count + i] then gone[#gone + 1] = ARGV[2 + i] end
end
if #gone == 0 then return 0 end
redis.call('ZREM', expiry, unpack(gone))
return redis.call('ZREM', members, unpack(gone))
