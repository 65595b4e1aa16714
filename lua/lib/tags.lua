--@include time
-- The tag index. Every tag script takes the same KEYS:
--   meta     hash: format, epoch, server, counter, floor, horizon
--   members  sorted set, by name: a tag followed by an entry's key
--   expiry   sorted set: the same members, scored by when their entry is gone, in microseconds
--   stamps   sorted set: tags, scored by the counter when their last invalidation began
--   sweeps   sorted set: inherited tags, scored by the counter when their last invalidation ended. While one
--            runs, the stamp is open: the score is a deadline that lies ahead of the counter
--   inputs   set: the fingerprints of the patterns that other values are made from
-- A tag is spelled "length:tag", and an inherited one "~length:tag".
local meta, members, expiry, stamps, sweeps, inputs = unpack(KEYS)
local nowMicros = time[1] * 1000000 + time[2]

-- The epoch names one unbroken life of the index. Entries carry it, so a loss cannot go unnoticed.
-- Where entries live on another server, a restart from a snapshot or a failover may lose part of the
-- index while they stay, so a new server process begins a new epoch too.
local function currentEpoch(candidate, apart)
  local epoch, recorded = unpack(redis.call('HMGET', meta, 'epoch', 'server'))
  -- Some managed services refuse INFO in a script. `forewarm doctor` says what that costs.
  local info = apart == '1' and redis.pcall('INFO', 'server')
  local server = type(info) == 'string' and string.match(info, 'run_id:(%x+)')
  if not epoch or (server and recorded and server ~= recorded) then
    epoch = candidate
    redis.call('HSET', meta, 'format', 2, 'epoch', epoch)
  end
  if server and server ~= recorded then redis.call('HSET', meta, 'server', server) end
  return tonumber(epoch)
end

local function isInherited(tag)
  return string.sub(tag, 1, 1) == '~'
end

-- The counter follows the clock only so that stamps can age; it rises whatever the clock does.
local function advanceCounter()
  local counter = math.max(nowMicros, (tonumber(redis.call('HGET', meta, 'counter')) or 0) + 1)
  redis.call('HSET', meta, 'counter', counter)
  return counter
end

local function pruneStamps(key, limit)
  local horizon, floor = unpack(redis.call('HMGET', meta, 'horizon', 'floor'))
  local before = nowMicros - (tonumber(horizon) or 30000) * 1000
  local old = redis.call('ZRANGE', key, '-inf', before, 'BYSCORE', 'LIMIT', 0, limit, 'WITHSCORES')
  if #old == 0 then return 0 end
  -- A load that began before the floor cannot be checked any more, and is discarded.
  redis.call('HSET', meta, 'floor', math.max(tonumber(old[#old]), tonumber(floor) or 0))
  return redis.call('ZREMRANGEBYRANK', key, 0, #old / 2 - 1)
end

-- Forgets up to `limit` members whose entries have expired, and as many stamps that no running load can need.
local function prune(limit)
  local gone = redis.call('ZRANGE', expiry, '-inf', nowMicros, 'BYSCORE', 'LIMIT', 0, limit)
  if #gone > 0 then
    redis.call('ZREM', members, unpack(gone))
    redis.call('ZREMRANGEBYRANK', expiry, 0, #gone - 1)
  end
  return math.max(#gone, pruneStamps(stamps, limit), pruneStamps(sweeps, limit))
end
