--@include time
-- The entry's layout is described in src/entries/header.ts.
local FORMAT, HEADER_BYTES, HEADER = 0xF1, 18, '>BBI6I5c5'
-- As text, since Redis formats each number that a script passes to a command, at about the cost of the command.
local FIRST_BYTE, LAST_BYTE = '0', tostring(HEADER_BYTES - 1)
local DUE, TAGGED, AHEAD, OUTDATED = 2, 4, 8, 128

-- Returns flags, writtenAt, ttl and the bytes of the load and queue times; nothing for a missing key,
-- another type or too few bytes.
local function readHeader(key)
  local head = redis.pcall('GETRANGE', key, FIRST_BYTE, LAST_BYTE)
  if type(head) ~= 'string' or #head < HEADER_BYTES then return nil end
  return select(2, struct.unpack(HEADER, head))
end

local NOW = struct.pack('>I6', now)

-- A whole entry, from all that follows its write time. That travels apart, since Lua hashes every byte of
-- each string that it makes, and cutting the head off would cost as much as the write.
local function stamped(flags, rest)
  return string.char(FORMAT, flags) .. NOW .. rest
end
