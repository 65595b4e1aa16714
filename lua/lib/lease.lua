--@include time
-- A lease lasts five seconds, and is renewed every second. A lapsed one stays on record for longer, so
-- that a worker whose event loop was blocked can still commit.
local LEASED_UNTIL, RECORD_MS = string.format('%d', now + 5000), '60000'
