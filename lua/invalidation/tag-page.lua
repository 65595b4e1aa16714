#!lua flags=allow-oom
-- The next members of a tag.
-- ARGV  a candidate epoch; 1 if entries live on another server; the tag; the last member seen, or the tag; how many
-- Returns { epoch, members, their scores }
--@include tags
local page = redis.call('ZRANGE', members, '(' .. ARGV[4], '(' .. ARGV[3] .. '\255', 'BYLEX', 'LIMIT', 0, ARGV[5])
return { currentEpoch(ARGV[1], ARGV[2]), page, #page > 0 and redis.call('ZMSCORE', expiry, unpack(page)) or {} }
