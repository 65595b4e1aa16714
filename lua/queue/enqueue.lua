#!lua flags=allow-oom
-- Takes asks for one pattern at one priority. Keys that load in batches go into the pattern's pending
-- set, and so do others behind a backlog, where a job each would only cost more. For the rest it
-- decides which need a job, before BullMQ adds them.
-- KEYS  the queue's meta, wait, active, prioritized, delayed and limiter keys; batched, pending, asks;
--       the deduplication key of the batch job; then each ask's deduplication key
-- ARGV  the backlog's cap; the origin's concurrency, or 0; the slug; the priority; 1 if only waiting
--       readers want the loads; 1 if the pattern was batched when this process last asked; how long to hold
--       a wiped queue; then per ask: its name, its JSON without the closing brace, and 1 if it must also
--       follow a job that is already running
-- Returns { now, one verdict per ask, ids of jobs that would never run, 1 if the pattern is batched,
--           1 if the batch job must be added, for how many ms the origin is paused }
--   verdicts: 0 add a job, 1 nothing to add, 2 the backlog is full
--@include time
--@include backlog
--@include pause
local meta, wait, active, prioritized, delayed, limiter, batched, pending, asks, batchJob = unpack(KEYS, 1, 10)
local BACKLOG_FROM = 128
local slug, priority, onlyWaiters = ARGV[3], tonumber(ARGV[4]), ARGV[5] == '1'

-- Set with every ask, because they vanish with the queue, and no job may run before the limit is back.
redis.call('HSET', meta, 'opts.maxLenEvents', 500)
if ARGV[2] ~= '0' then redis.call('HSETNX', meta, 'concurrency', ARGV[2]) end
holdIfWiped(meta, limiter, ARGV[7])

local jobs = redis.call('ZCARD', prioritized) + redis.call('LLEN', wait)
local room = ARGV[1] - jobs - redis.call('ZCARD', delayed) - redis.call('HLEN', asks)
local verdicts, orphans = {}, {}

local function takeRoom()
  room = room - 1
  return room >= 0
end

-- Returns 'queued' or 'running', or nothing if the id is free.
local function jobOf(deduplicationKey)
  local id = redis.call('GET', deduplicationKey)
  if not id then return nil end
  -- Every job has a priority, so the two lists hold only running and returned jobs, and are short.
  if redis.call('ZSCORE', prioritized, id) or redis.call('LPOS', wait, id) then return 'queued' end
  -- No job is put off for long, except by a worker whose clock is ahead.
  local due = redis.call('ZSCORE', delayed, id)
  if due and due / 4096 < now + 5000 then return 'queued' end
  if redis.call('LPOS', active, id) then return 'running' end
  -- It is in no list that will be read soon. Left alone, the id would swallow every later ask for this key.
  redis.call('DEL', deduplicationKey)
  orphans[#orphans + 1] = id
end

local function endingOf(at, waiting)
  return string.format(',"at":%d%s}', at, waiting and ',"waiting":true' or '')
end

local score, newEnding = string.format('%d', priority * PER_PRIORITY + now), endingOf(now, onlyWaiters)

local function gather(name, ask)
  local member, ending = slug .. ' ' .. name, newEnding
  local earlier = redis.call('HGET', asks, member)
  if earlier then
    local earlierAsk, waiting = string.match(earlier, '^(.*),"at":%d+(.*)}$')
    local first = math.min(redis.call('ZSCORE', pending, member) or score, score)
    if math.floor(first / PER_PRIORITY) < priority then ask = earlierAsk end
    ending = endingOf(first % PER_PRIORITY, onlyWaiters and waiting ~= '')
  elseif not takeRoom() then
    return 2
  end
  redis.call('ZADD', pending, 'LT', score, member)
  redis.call('HSET', asks, member, ask .. ending)
  return 1
end

local inBatches = (redis.call('HGET', batched, slug) or ARGV[6]) == '1'
local behind, gathered = redis.call('EXISTS', pending) == 1, false

local function verdict(deduplicationKey, name, ask, follow)
  if not inBatches then
    local job = jobOf(deduplicationKey)
    if job then return (job == 'running' and follow == '1') and 0 or 1 end
    if not behind and jobs < BACKLOG_FROM then
      jobs = jobs + 1
      return takeRoom() and 0 or 2
    end
  end
  gathered = true
  return gather(name, ask)
end

for i = 1, #KEYS - 10 do verdicts[i] = verdict(KEYS[10 + i], unpack(ARGV, 3 * i + 5, 3 * i + 7)) end
local needsBatchJob = (gathered or #KEYS == 10) and not jobOf(batchJob)
return { now, verdicts, orphans, inBatches and 1 or 0, needsBatchJob and 1 or 0, pausedFor(limiter) }
