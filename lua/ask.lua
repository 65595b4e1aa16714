#!lua flags=allow-oom
-- Decides which asks need a job, before BullMQ adds them.
-- KEYS  the queue's meta, wait, active, prioritized and delayed keys; then each ask's deduplication key
-- ARGV  the backlog's cap; then per ask, 1 if it must also follow a job that is already running
-- Returns { now, one verdict per ask, ids of jobs that are in no list }
--   verdicts: 0 add a job, 1 one is queued, 2 the backlog is full
--@include time
local meta, wait, active, prioritized, delayed = unpack(KEYS, 1, 5)

-- Set with every ask, because it vanishes with the queue.
redis.call('HSET', meta, 'opts.maxLenEvents', 500)

local room = ARGV[1] - redis.call('ZCARD', prioritized) - redis.call('LLEN', wait) - redis.call('ZCARD', delayed)
local verdicts, orphans = {}, {}

local function verdict(deduplicationKey, follow)
  local id = redis.call('GET', deduplicationKey)
  if id then
    -- Every job has a priority, so the two lists hold only running and returned jobs, and are short.
    if redis.call('ZSCORE', prioritized, id) or redis.call('ZSCORE', delayed, id) or redis.call('LPOS', wait, id) then
      return 1
    end
    if redis.call('LPOS', active, id) then return follow == '1' and 0 or 1 end
    -- Its list was deleted. Left alone, the id would swallow every later ask for this key.
    redis.call('DEL', deduplicationKey)
    orphans[#orphans + 1] = id
  end
  if room <= 0 then return 2 end
  room = room - 1
  return 0
end

for i = 6, #KEYS do verdicts[i - 5] = verdict(KEYS[i], ARGV[i - 4]) end
return { now, verdicts, orphans }
