#!lua flags=allow-oom
-- Returns { name, lease left, topics, writes delayed } of each holder
--@include holders

local rows = {}
for name, holder in pairs(listedHolders()) do
  local delayed = tonumber(redis.call('HGET', registry, 'd:' .. name)) or 0
  rows[#rows + 1] = { name, holder.leaseLeft, holder.topics, delayed }
end
return rows
