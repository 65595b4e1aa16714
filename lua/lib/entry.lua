--@include time
-- The entry's layout is described in src/core/entry.ts.
local HEADER_BYTES, HEADER = 18, '>BBI6I5c5'
local DUE, TAGGED, AHEAD = 2, 4, 8

-- Returns flags, writtenAt, ttl and the bytes of the load and queue times; nothing for a missing key,
-- another type or too few bytes.
local function readHeader(key)
  local head = redis.pcall('GETRANGE', key, 0, HEADER_BYTES - 1)
  if type(head) ~= 'string' or #head < HEADER_BYTES then return nil end
  return select(2, struct.unpack(HEADER, head))
end

local NOW = struct.pack('>I6', now)

-- The entry with its write time filled in, some more flags and, if given, other load and queue times.
local function stamped(entry, moreFlags, times)
  local flags = string.char(bit.bor(string.byte(entry, 2), moreFlags))
  local rest = times and string.sub(entry, 9, 13) .. times .. string.sub(entry, HEADER_BYTES + 1) or string.sub(entry, 9)
  return string.sub(entry, 1, 1) .. flags .. NOW .. rest
end
