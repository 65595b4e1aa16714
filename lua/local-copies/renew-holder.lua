#!lua flags=allow-oom
-- Gives a holder a new lease, and with it every notice that it has not seen.
-- ARGV  lease; its name; a number for its registration, should it not be listed; its topics; its last notice
-- Returns { its registration, the number of the last notice, the notices since its own or nil if some are gone }
--@include holders
local field, registration, topics, seen = 'h:' .. ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5])

openRegistry()
local record, sequence = unpack(redis.call('HMGET', registry, field, 'sequence'))
if record then
  local listed = parseHolder(record)
  registration = listed.registration
  -- A holder's topics only grow. A renewal that timed out and arrives late must not take any away.
  if #listed.topics > #topics then topics = listed.topics end
else
  -- In a fleet that never writes, nothing else would forget the holders that are gone.
  listedHolders()
end
redis.call('HSET', registry, field, string.format('%d %s %s', now + leaseMs, registration, topics))

local missed = sequence - seen
local notices = missed > 0 and missed <= LOG_LENGTH and redis.call('LRANGE', log, -missed, -1) or {}
return { tonumber(registration), tonumber(sequence), #notices == missed and notices }
