#!lua flags=allow-oom
-- Takes the place of commit.lua when a full Redis refuses that: the readers are answered, and nothing is stored.
-- Its items and results are the same.
--@include commit
return commitEach(false)
