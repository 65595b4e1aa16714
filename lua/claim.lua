#!lua
-- Grants the lease on a key that still needs a load.
-- Per item:
--   KEYS  entry, state
--   ARGV  token; lease in ms; how long to keep the state; the stamp that the asker saw;
--         1 if the job is only for readers that wait
--   Returns { 'granted' | 'fresh' | 'busy' | 'backoff' | 'unwanted', now }
--@include each
--@include entry
--@include state

return each(2, function(k, a)
  local key, token = KEYS[k + 2], ARGV[a + 1]
  local holder, leasedUntil, retryAt, wanted = unpack(readState(key, 'token', 'until', 'retryAt', 'wanted'), 1, 4)

  if holder ~= token then
    local flags, writtenAt, ttl = readHeader(KEYS[k + 1])
    if flags and writtenAt ~= tonumber(ARGV[a + 4]) and now < writtenAt + ttl then return { 'fresh', now } end
    if holder and now < tonumber(leasedUntil) then return { 'busy', now } end
    if retryAt and now < tonumber(retryAt) then return { 'backoff', now } end
    -- A load that a dead worker left behind is finished even if its readers gave up meanwhile.
    if ARGV[a + 5] == '1' and not holder and not (wanted and now < tonumber(wanted)) then
      return { 'unwanted', now }
    end
    redis.call('HSET', key, 'token', token, 'until', now + ARGV[a + 2])
    redis.call('PEXPIRE', key, ARGV[a + 3])
  end
  return { 'granted', now }
end)
