--@include time
-- The entry's layout is described in src/core/entry.ts.
local HEADER_BYTES, HEADER = 18, '>BBI6I5c5'
-- As text, since Redis formats each number that a script passes to a command, at about the cost of the command.
local FIRST_BYTE, LAST_BYTE = '0', tostring(HEADER_BYTES - 1)
local DUE, TAGGED, AHEAD = 2, 4, 8

-- Returns flags, writtenAt, ttl and the bytes of the load and queue times; nothing for a missing key,
-- another type or too few bytes.
local function readHeader(key)
  local head = redis.pcall('GETRANGE', key, FIRST_BYTE, LAST_BYTE)
  if type(head) ~= 'string' or #head < HEADER_BYTES then return nil end
  return select(2, struct.unpack(HEADER, head))
end

local NOW = struct.pack('>I6', now)

-- The entry with its write time filled in, some more flags and, if given, other load and queue times.
local function stamped(entry, moreFlags, times)
  local format, flags = string.byte(entry, 1, 2)
  local rest = times and string.sub(entry, 9, 13) .. times .. string.sub(entry, HEADER_BYTES + 1) or string.sub(entry, 9)
  return string.char(format, bit.bor(flags, moreFlags)) .. NOW .. rest
end
