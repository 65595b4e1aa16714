#!lua flags=allow-oom
-- Short runs of members from random places in the index.
-- ARGV  as for every tag script; the length of a run; per run, a draw between 0 and 1
-- Returns members and their scores, in turns. A member may come twice
--@include tags
local size, length, sample = redis.call('ZCARD', expiry), tonumber(ARGV[3]), {}
local runs = math.ceil(size / length)
for a = 4, #ARGV do
  -- An index that fits in one sample is read whole.
  local run = runs <= #ARGV - 3 and a - 4 or math.floor(ARGV[a] * runs)
  for _, item in ipairs(redis.call('ZRANGE', expiry, run * length, (run + 1) * length - 1, 'WITHSCORES')) do
    sample[#sample + 1] = item
  end
end
return sample
