--@include time
-- The readers that hold local copies, and the log of what they must drop. Neither key has a TTL.
-- Every script of lua/local-copies takes the same KEYS:
--   registry  hash, so that it is lost only as a whole:
--               format, server, settledAt, and sequence, which is the number of the last notice
--               "h:NAME"  a holder: when its lease ends, its registration, and its topics as ",a,b,"
--               "d:NAME"  how many writes that holder has delayed
--   log       list of the last notices
-- ARGV[1] is the length of a lease.
local registry, log = KEYS[1], KEYS[2]
local leaseMs = tonumber(ARGV[1])
-- Writes are logged for this long after a holder's lease has ended, so that a pause does not cost it its copies.
local LISTED_MS = 60000
local LOG_LENGTH = 256

-- Gives how long writers must still wait for holders that the registry may not know. A registry that is missing,
-- or that another server process wrote, may have lost leases which are still running, so it starts again.
local function openRegistry()
  -- Some managed services refuse INFO in a script.
  local info = redis.pcall('INFO', 'server')
  local server = type(info) == 'string' and string.match(info, 'run_id:(%x+)') or ''
  local recorded, settledAt = unpack(redis.call('HMGET', registry, 'server', 'settledAt'))
  if recorded == server then return math.min(math.max(settledAt - now, 0), leaseMs) end
  redis.call('DEL', registry, log)
  -- Numbered from the time, so that a notice of an earlier registry, or of another database, never passes for the next.
  local sequence = string.format('%d', now * 1000)
  redis.call('HSET', registry, 'format', 1, 'server', server, 'settledAt', now + leaseMs, 'sequence', sequence)
  return leaseMs
end

local function parseHolder(record)
  local endsAt, registration, topics = string.match(record, '^(%d+) (%d+) (.*)$')
  return { leaseLeft = math.min(endsAt - now, leaseMs), registration = registration, topics = topics }
end

local function forgetHolder(name)
  redis.call('HDEL', registry, 'h:' .. name, 'd:' .. name)
end

-- The holders by name. Those that have been gone for long are forgotten on the way.
local function listedHolders()
  local fields, holders = redis.call('HGETALL', registry), {}
  for i = 1, #fields, 2 do
    local name = string.match(fields[i], '^h:(.*)')
    if name then
      local holder = parseHolder(fields[i + 1])
      if holder.leaseLeft > -LISTED_MS then holders[name] = holder else forgetHolder(name) end
    end
  end
  return holders
end
