-- Of each crop, by the network that the fact `features_id` names. They go when the crop does.
CREATE TABLE features (
    catch_id TEXT PRIMARY KEY REFERENCES crops (catch_id) ON DELETE CASCADE,
    vector BLOB NOT NULL
);

-- What was last learned, and from which state of the store.
CREATE TABLE lessons (only INTEGER PRIMARY KEY, stamp TEXT NOT NULL, learned BLOB NOT NULL);

-- In the next three tables `merges` lists, in JSON, the labels that were merged away to give `label`.

-- The examples that came in a bundle: the one in use, or one that a person uploaded.
CREATE TABLE bundled_examples (
    digest TEXT NOT NULL,
    is_uploaded INTEGER NOT NULL,
    -- Whether the bundle had shown its species to be reliable.
    was_counted INTEGER NOT NULL,
    -- The bundle's own label for it, and the trap's.
    given_as TEXT,
    label TEXT,
    merges TEXT NOT NULL DEFAULT '[]',
    details TEXT NOT NULL,
    vector BLOB,
    picture BLOB NOT NULL,
    PRIMARY KEY (digest, is_uploaded)
);

-- The catches that teaching has named, each with the model's own answer.
CREATE TABLE taught_names (
    catch_id TEXT PRIMARY KEY REFERENCES catches (id) ON DELETE CASCADE,
    label TEXT NOT NULL,
    merges TEXT NOT NULL DEFAULT '[]',
    confidence REAL NOT NULL,
    model_name TEXT NOT NULL
);
CREATE INDEX taught_names_by_label ON taught_names (label);

-- The cards on which a taught label's zeros have since been renamed or withdrawn.
CREATE TABLE relabellings (
    card_id TEXT NOT NULL REFERENCES cards (id),
    told TEXT NOT NULL,
    label TEXT NOT NULL,
    merges TEXT NOT NULL DEFAULT '[]',
    is_withdrawn INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (card_id, told)
);

-- The frames whose messages had a taught label. One that still does has no last frame.
CREATE TABLE taught_spans (told TEXT NOT NULL, first_frame_id INTEGER NOT NULL, last_frame_id INTEGER)
