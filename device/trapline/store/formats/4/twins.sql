-- The insects that an undo found on both cards. Kept photos know each by one ID or the other.
CREATE TABLE twins (duplicate_id TEXT PRIMARY KEY, catch_id TEXT NOT NULL)
