#!lua flags=allow-oom
-- Tries what managed services and ACLs are known to forbid in a script. It changes nothing.
-- KEYS  any key, to choose the server
-- ARGV  a channel that nobody listens to
-- Returns { why TIME failed, why PUBLISH failed, the server's run_id }, each '' if there is none
local function refusal(reply)
  return type(reply) == 'table' and reply.err or ''
end

local info = redis.pcall('INFO', 'server')
return {
  refusal(redis.pcall('TIME')),
  refusal(redis.pcall('PUBLISH', ARGV[1], '')),
  type(info) == 'string' and string.match(info, 'run_id:(%x+)') or '',
}
