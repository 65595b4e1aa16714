#!lua
-- Writes a load's result under its lease, ends the lease and answers the readers.
-- Per item:
--   KEYS  entry, state
--   args  token; how long Redis keeps the entry, or '0' not to; the latest time at which it may be stored,
--         which is 0 if its tags were invalidated, or false for any time; its flags; whether newer code serves
--         the key, so that a fresh entry must stay; the readers that the claim named, or false
--   bytes the rest of the entry
--   Returns 'stored', 'discarded' or 'lost'; as { that, 'again' } if a refresh was asked for during the load
--@include commit
return commitEach(true)
