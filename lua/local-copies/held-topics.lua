#!lua flags=allow-oom
-- Tells a writer which writes it must announce.
-- Returns { 1 if there may be holders that are not listed, the distinct lists of topics of those that are }
--@include holders

local unsettledMs = openRegistry()
local lists, seen = {}, {}
for _, holder in pairs(listedHolders()) do
  if not seen[holder.topics] then
    seen[holder.topics] = true
    lists[#lists + 1] = holder.topics
  end
end
return { unsettledMs > 0 and 1 or 0, lists }
