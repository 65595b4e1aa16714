--@include time
-- The tag index. Every tag script takes the same KEYS:
--   meta     hash: format, epoch, server, counter, floor, horizon
--   members  sorted set, by name: "length:tag" followed by an entry's key
--   expiry   sorted set: the same members, scored by when their entry is gone, in microseconds
--   stamps   sorted set: "length:tag", scored by the counter at its last invalidation
local meta, members, expiry, stamps = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local nowMicros = time[1] * 1000000 + time[2]

-- The epoch names one unbroken life of the index. Entries carry it, so a loss cannot go unnoticed.
-- Where entries live on another server, a restart from a snapshot or a failover may lose part of the
-- index while they stay, so a new server process begins a new epoch too.
local function currentEpoch(candidate, apart)
  local epoch, recorded = unpack(redis.call('HMGET', meta, 'epoch', 'server'))
  local server = apart == '1' and string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
  if not epoch or (server and recorded and server ~= recorded) then
    epoch = candidate
    redis.call('HSET', meta, 'format', 1, 'epoch', epoch)
  end
  if server and server ~= recorded then redis.call('HSET', meta, 'server', server) end
  return tonumber(epoch)
end

-- Forgets up to `limit` members whose entries are gone, and as many stamps that no running load can need.
local function prune(limit)
  local gone = redis.call('ZRANGE', expiry, '-inf', nowMicros, 'BYSCORE', 'LIMIT', 0, limit)
  if #gone > 0 then
    redis.call('ZREM', members, unpack(gone))
    redis.call('ZREMRANGEBYRANK', expiry, 0, #gone - 1)
  end
  local horizon = tonumber(redis.call('HGET', meta, 'horizon')) or 30000
  local old = redis.call('ZRANGE', stamps, '-inf', nowMicros - horizon * 1000, 'BYSCORE', 'LIMIT', 0, limit, 'WITHSCORES')
  if #old > 0 then
    -- A load that began before the floor cannot be checked any more, and is discarded.
    redis.call('HSET', meta, 'floor', old[#old])
    redis.call('ZREMRANGEBYRANK', stamps, 0, #old / 2 - 1)
  end
  return math.max(#gone, #old / 2)
end
