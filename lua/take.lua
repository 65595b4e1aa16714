#!lua flags=allow-oom
-- Moves the most urgent pending keys into a batch job's data. There Bull Board shows them, and a rerun
-- after a crash finds them.
-- KEYS  the job's hash, its deduplication key, pending, asks, the queue's prioritized jobs
-- ARGV  the job's id; the slug; how many keys at most
-- Returns { the job's data, the priority of the next pending key or 0, when that was asked for,
--           1 if there are keys enough, and so few jobs, that two more batch jobs should follow }
--@include backlog
local job, deduplicationKey, pending, asks, prioritized = unpack(KEYS, 1, 5)
local FEW_JOBS = 8

-- From here on new asks get a job of their own, instead of waiting for this batch to end.
if redis.call('GET', deduplicationKey) == ARGV[1] then redis.call('DEL', deduplicationKey) end

local data = redis.call('HGET', job, 'data')
if data and string.sub(data, -3) == '[]}' then
  local popped, fields, list = redis.call('ZPOPMIN', pending, ARGV[3]), {}, {}
  for i = 1, #popped, 2 do fields[#fields + 1] = ARGV[2] .. ' ' .. popped[i] end
  if #fields > 0 then
    for i, ask in ipairs(redis.call('HMGET', asks, unpack(fields))) do
      if ask then
        local waiting = string.sub(ask, 1, 1) == 'w' and ',"waiting":true' or ''
        list[#list + 1] = string.format('%s,"at":%d%s}', string.sub(ask, 2, -2), popped[2 * i] % PER_PRIORITY, waiting)
      end
    end
    redis.call('HDEL', asks, unpack(fields))
    data = string.sub(data, 1, -3) .. table.concat(list, ',') .. ']}'
    redis.call('HSET', job, 'data', data)
  end
end

local score = tonumber(redis.call('ZRANGE', pending, 0, 0, 'WITHSCORES')[2]) or 0
local spread = redis.call('ZCARD', pending) > tonumber(ARGV[3]) and redis.call('ZCARD', prioritized) < FEW_JOBS
return { data, math.floor(score / PER_PRIORITY), score % PER_PRIORITY, spread and 1 or 0 }
