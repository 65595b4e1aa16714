#!lua flags=allow-oom
-- Moves the most urgent pending keys into a batch job's data. There Bull Board shows them, and a rerun
-- after a crash finds them.
-- KEYS  the job's hash, its deduplication key, pending, asks, the queue's prioritized jobs
-- ARGV  the job's id; how many keys at most
-- Returns { the job's data, the priority of the next pending key or 0, when that was asked for,
--           1 if there are keys enough, and so few jobs, that two more batch jobs should follow }
--@include backlog
local job, deduplicationKey, pending, asks, prioritized = unpack(KEYS, 1, 5)
local size, FEW_JOBS = tonumber(ARGV[2]), 8

-- From here on new asks get a job of their own, instead of waiting for this batch to end.
if redis.call('GET', deduplicationKey) == ARGV[1] then redis.call('DEL', deduplicationKey) end

local data = redis.call('HGET', job, 'data')
if data and string.sub(data, -3) == '[]}' then
  local members, list = redis.call('ZRANGE', pending, 0, size - 1), {}
  if #members > 0 then
    for _, ask in ipairs(redis.call('HMGET', asks, unpack(members))) do
      if ask then list[#list + 1] = ask end
    end
    redis.call('ZREMRANGEBYRANK', pending, 0, size - 1)
    redis.call('HDEL', asks, unpack(members))
    -- In one concatenation, since Lua hashes every byte of each string that it makes.
    list[1] = string.sub(data, 1, -3) .. (list[1] or '')
    list[#list] = list[#list] .. ']}'
    data = table.concat(list, ',')
    redis.call('HSET', job, 'data', data)
  end
end

local score = tonumber(redis.call('ZRANGE', pending, 0, 0, 'WITHSCORES')[2]) or 0
local spread = redis.call('ZCARD', pending) > size and redis.call('ZCARD', prioritized) < FEW_JOBS
return { data, math.floor(score / PER_PRIORITY), score % PER_PRIORITY, spread and 1 or 0 }
