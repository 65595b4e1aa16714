#!lua
-- Grants the lease on a key that still needs a load.
-- Per item:
--   KEYS  entry, state, mark
--   ARGV  token; lease in ms; how long to keep the state; the stamp that the asker saw;
--         1 if the job is only for readers that wait; the tag index's epoch, or 0
--   Returns { 'granted' | 'fresh' | 'busy' | 'backoff' | 'unwanted', now, 1 if it was just invalidated }
--@include each
--@include entry
--@include invalidate

return each(3, function(k, a)
  local key, token = KEYS[k + 2], ARGV[a + 1]
  local holder, leasedUntil, retryAt, wanted, dirty, again =
    unpack(readState(key, 'token', 'until', 'retryAt', 'wanted', 'dirty', 'again'), 1, 6)
  local flags, writtenAt, ttl = readHeader(KEYS[k + 1])

  if holder ~= token then
    if flags and bit.band(flags, DUE) == 0 and writtenAt ~= tonumber(ARGV[a + 4]) and now < writtenAt + ttl then
      return { 'fresh', now, 0 }
    end
    if holder and now < tonumber(leasedUntil) then return { 'busy', now, 0 } end
    if retryAt and now < tonumber(retryAt) then return { 'backoff', now, 0 } end
    -- A load that a dead worker left behind is finished even if its readers gave up meanwhile.
    if ARGV[a + 5] == '1' and not holder and not (wanted and now < tonumber(wanted)) then
      return { 'unwanted', now, 0 }
    end
    if dirty or again then redis.call('HDEL', key, 'dirty', 'again') end
    redis.call('HSET', key, 'token', token, 'until', now + ARGV[a + 2], 'epoch', ARGV[a + 6])
    redis.call('PEXPIRE', key, ARGV[a + 3])
  end
  -- A `set` leaves a mark and a dirty lease too, but it replaced the value, which is no reason to load.
  local invalidated = not flags and (dirty or redis.pcall('GET', KEYS[k + 3]) == INVALIDATED)
  return { 'granted', now, invalidated and 1 or 0 }
end)
