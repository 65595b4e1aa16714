#!lua flags=allow-oom
-- Run by a worker that lost a lease while it was alive, as when a handler blocks its event loop. The worker
-- that took over is about to block just as long, so its lease is made to last, or the key would never be
-- stored. And nobody has died.
-- Per item:
--   KEYS  state
--   args  how long the load took, in ms
--   Returns 1 if another worker holds the lease
--@include each
--@include state

return each(1, function(k, a)
  local stateKey = KEYS[k + 1]
  local state = readState(stateKey)
  if not state.token then return 0 end
  redis.call('HSET', stateKey, 'until', math.max(tonumber(state['until']), now + args[a + 1]))
  redis.call('HDEL', stateKey, 'deaths', 'isolated', 'retryAt')
  return 1
end)
