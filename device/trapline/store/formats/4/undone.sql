-- The last undo of a change of card, for as long as it can be redone.
CREATE TABLE undone (
    only INTEGER PRIMARY KEY,
    card_id TEXT NOT NULL REFERENCES cards (id),
    first_frame_id INTEGER REFERENCES frames (id),
    -- The card that was reopened, as it was before.
    old_id TEXT NOT NULL REFERENCES cards (id),
    closed TEXT NOT NULL,
    state TEXT,
    maps BLOB,
    places TEXT NOT NULL,
    -- JSON: each duplicate's ID to that of the old card's catch, and the IDs that became arrivals.
    twins TEXT NOT NULL DEFAULT '{}',
    arrivals TEXT NOT NULL DEFAULT '[]'
)
