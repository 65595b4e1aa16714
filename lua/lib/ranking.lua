--@include time
-- A ranking orders one pattern's keys by a count that halves every minute.
--   ranks    sorted set: key names. A score is the logarithm of the count plus the time in half-lives, so
--            scores stay comparable without ever being rewritten
--   details  hash: name -> when it was last counted, its params and, among the failures, its error
local ranks, details = KEYS[1], KEYS[2]
local HALF_LIFE_MS = 60000
local age, LN2 = now / HALF_LIFE_MS, math.log(2)

local function countOf(score)
  return score and 2 ^ (score - age) or 0
end

local function scoreOf(count)
  return math.log(count) / LN2 + age
end
