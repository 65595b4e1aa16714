#!lua flags=allow-oom
-- Logs a notice and publishes it as "SEQUENCE NOTICE", unless no holder has one of its topics.
-- ARGV  lease; channel; the notice; then its topics
-- Returns { how long to wait for holders that are not listed, { name, lease left } of each holder concerned }
--@include holders

local function isConcerned(holder)
  for i = 4, #ARGV do
    if string.find(holder.topics, ',' .. ARGV[i] .. ',', 1, true) then return true end
  end
  return false
end

local unsettledMs = openRegistry()
local concerned = {}
for name, holder in pairs(listedHolders()) do
  if isConcerned(holder) then concerned[#concerned + 1] = { name, holder.leaseLeft } end
end

if #concerned > 0 then
  local sequence = redis.call('HINCRBY', registry, 'sequence', 1)
  redis.call('RPUSH', log, ARGV[3])
  redis.call('LTRIM', log, -LOG_LENGTH, -1)
  redis.call('PUBLISH', ARGV[2], string.format('%d %s', sequence, ARGV[3]))
end
return { unsettledMs, concerned }
