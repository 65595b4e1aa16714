#!lua flags=no-writes
-- The top of a ranking.
-- KEYS  ranks, details
-- ARGV  how many at most; the least rate per minute; the most ms since a key was last counted
-- Returns per key { name, rate per minute, its decayed count, its details }
--@include ranking
local limit, longestIdle = tonumber(ARGV[1]), tonumber(ARGV[3])
-- A steady rate r builds up a count of r * halfLife / ln 2.
local perMinute = LN2 * 60000 / HALF_LIFE_MS
local least = tonumber(ARGV[2]) > 0 and scoreOf(ARGV[2] / perMinute) or '-inf'

local top, offset = {}, 0
repeat
  local page = redis.call('ZRANGE', ranks, '+inf', least, 'BYSCORE', 'REV', 'LIMIT', offset, limit, 'WITHSCORES')
  for i = 1, #page, 2 do
    local at, rest = string.match(redis.call('HGET', details, page[i]) or '', '^(%d+) (.*)$')
    if at and now - at <= longestIdle and #top < limit then
      local count = countOf(page[i + 1])
      top[#top + 1] = { page[i], tostring(count * perMinute), tostring(count), rest }
    end
  end
  offset = offset + limit
until #top == limit or #page < 2 * limit
return top
