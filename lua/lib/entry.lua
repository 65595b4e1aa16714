--@include time
-- The entry's layout is described in src/core/entry.ts.
local HEADER_BYTES = 16
local DUE, TAGGED = 2, 4

-- Returns flags, writtenAt, ttl and delta; nothing for a missing key, another type or too few bytes.
local function readHeader(key)
  local head = redis.pcall('GETRANGE', key, 0, HEADER_BYTES - 1)
  if type(head) ~= 'string' or #head < HEADER_BYTES then return nil end
  return struct.unpack('>BI6I5I3', head, 2)
end

-- The entry with its write time filled in, some more flags and, if given, another delta.
local function stamped(entry, moreFlags, delta)
  local format, flags, _, ttl, ownDelta = struct.unpack('>BBI6I5I3', entry)
  return struct.pack('>BBI6I5I3', format, bit.bor(flags, moreFlags), now, ttl, delta or ownDelta)
    .. string.sub(entry, HEADER_BYTES + 1)
end
