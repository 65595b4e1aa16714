--@include time
-- The entry's layout is described in src/core/entry.ts.
local HEADER_BYTES = 16

-- Returns flags, writtenAt and ttl; nothing for a missing key, another type or too few bytes.
local function readHeader(key)
  local head = redis.pcall('GETRANGE', key, 0, HEADER_BYTES - 1)
  if type(head) ~= 'string' or #head < HEADER_BYTES then return nil end
  return struct.unpack('>BI6I5', head, 2)
end

local function stamped(entry)
  return string.sub(entry, 1, 2) .. struct.pack('>I6', now) .. string.sub(entry, 9)
end
