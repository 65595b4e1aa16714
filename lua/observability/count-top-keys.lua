#!lua
-- Adds to a ranking, and trims it. A repeat counts one flush twice, which an estimate can bear.
-- KEYS  ranks, details
-- ARGV  how many keys the ranking keeps; the count at which a key is dropped; then per key: its name, the count, its details
--@include ranking
local capacity = tonumber(table.remove(ARGV, 1))
local leastCount = tonumber(table.remove(ARGV, 1))
local KEEP_MS = 600000

-- Once the ranks have been evicted, nothing would ever trim their details.
local size = redis.call('ZCARD', ranks)
if size == 0 then redis.call('UNLINK', details) end

-- On a full ranking a newcomer would be trimmed before it could add up, however hot it is. So it draws
-- lots, with odds in proportion to its count, for a place above the lowest ranks.
local probation = capacity / 8
local entry = size >= capacity and 1.001 * countOf(redis.call('ZRANGE', ranks, probation, probation, 'WITHSCORES')[2]) or 0

local names, scores, fields = {}, {}, {}
for i = 1, #ARGV, 3 do names[#names + 1] = ARGV[i] end
for i, score in ipairs(redis.call('ZMSCORE', ranks, unpack(names))) do
  local count = countOf(score) + ARGV[3 * i - 1]
  if not score and count < entry and math.random() * entry < count then count = entry end
  scores[2 * i - 1], scores[2 * i] = scoreOf(count), names[i]
  fields[2 * i - 1], fields[2 * i] = names[i], string.format('%d %s', now, ARGV[3 * i])
end
redis.call('ZADD', ranks, unpack(scores))
redis.call('HSET', details, unpack(fields))

local excess = math.max(redis.call('ZCARD', ranks) - capacity, redis.call('ZCOUNT', ranks, '-inf', scoreOf(leastCount)))
if excess > 0 then
  redis.call('HDEL', details, unpack(redis.call('ZRANGE', ranks, 0, excess - 1)))
  redis.call('ZREMRANGEBYRANK', ranks, 0, excess - 1)
end
redis.call('PEXPIRE', ranks, KEEP_MS)
redis.call('PEXPIRE', details, KEEP_MS)
return 1
