--@include time
-- The pattern registry is a hash beside the entries, without a TTL. It is KEYS[1] of its scripts.
--   inputs                 'complete' once it lists every input pattern; before that, a rebuild's token
--   input FINGERPRINT      since when other values are made from this pattern
--   tags SLUG SIGNATURE    when a worker with such a tags function last reported; no signature if it has none
--   audited SLUG           the tags function that the entries were last checked against
local registry = KEYS[1]

-- Gives since when it has been listed.
local function listInput(fingerprint)
  redis.call('HSETNX', registry, 'input ' .. fingerprint, string.format('%d', now))
  return tonumber(redis.call('HGET', registry, 'input ' .. fingerprint))
end
