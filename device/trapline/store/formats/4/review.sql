-- A role that a person has chosen overrules a bundle's.
ALTER TABLE species ADD COLUMN chosen_role TEXT;
ALTER TABLE species ADD COLUMN is_forgotten INTEGER NOT NULL DEFAULT 0;

ALTER TABLE crops ADD COLUMN mm_per_px REAL;

CREATE TABLE skips (catch_id TEXT PRIMARY KEY REFERENCES catches (id) ON DELETE CASCADE);

CREATE TABLE rejections (
    catch_id TEXT NOT NULL REFERENCES catches (id) ON DELETE CASCADE,
    label TEXT NOT NULL,
    PRIMARY KEY (catch_id, label)
);

CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL,
    author TEXT NOT NULL,
    summary TEXT NOT NULL,
    changes TEXT NOT NULL
)
