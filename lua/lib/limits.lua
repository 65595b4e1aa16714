--@include time
-- An origin's limits are a hash, which is always KEYS[1]:
--   known        set once a process has used it, so that a wipe can be told
--   pausedUntil  when calls may begin again
--   p:<id>       a process that is loading: "until held sequence record". The record is described in
--                src/queue/process-record.ts
local limits = KEYS[1]

local function pausedFor()
  return math.max((tonumber(redis.call('HGET', limits, 'pausedUntil')) or 0) - now, 0)
end

-- A pause is never shortened.
local function pause(ms)
  if ms > pausedFor() then redis.call('HSET', limits, 'pausedUntil', now + ms) end
end

-- Calls visit(field, permits held, sequence, record) for each process, and gives the fields that have lapsed.
local function eachProcess(visit)
  local fields, lapsed = redis.call('HGETALL', limits), {}
  for i = 1, #fields, 2 do
    local validUntil, held, sequence, record = string.match(fields[i + 1], '^(%d+) (%d+) (%d+) (.*)$')
    if validUntil and now < tonumber(validUntil) then
      visit(fields[i], tonumber(held), tonumber(sequence), record)
    elseif validUntil then
      lapsed[#lapsed + 1] = fields[i]
    end
  end
  return lapsed
end
