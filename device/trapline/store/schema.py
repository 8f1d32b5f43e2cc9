"""The store's tables, and the views that say which cards and catches count."""

from pathlib import Path

# Every store begins as the oldest format that was released, and is migrated to the present one.
OLDEST_VERSION, VERSION = 3, 4
# The scripts in `formats/4/` make format 4 of format 3, in the order of their names.
MIGRATIONS = Path(__file__).parent / "formats"

TABLES = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE models (id TEXT PRIMARY KEY, labels TEXT NOT NULL);

CREATE TABLE species (label TEXT PRIMARY KEY, role TEXT NOT NULL, taxonomy TEXT NOT NULL);

CREATE TABLE cards (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    opened TEXT NOT NULL,
    closed TEXT,
    opened_by TEXT NOT NULL DEFAULT 'trap',
    follows TEXT REFERENCES cards (id),
    merged_into TEXT REFERENCES cards (id),
    state TEXT
);
CREATE INDEX open_cards ON cards (id) WHERE closed IS NULL;

CREATE TABLE memories (card_id TEXT PRIMARY KEY REFERENCES cards (id), maps BLOB NOT NULL);

CREATE TABLE last_scan (only INTEGER PRIMARY KEY, model_id TEXT NOT NULL, scan BLOB NOT NULL);

CREATE TABLE frames (
    id INTEGER PRIMARY KEY,
    card_id TEXT REFERENCES cards (id),
    model_id TEXT NOT NULL REFERENCES models (id),
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    time TEXT NOT NULL,
    clock_trusted INTEGER NOT NULL,
    quality TEXT NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    picture TEXT,
    coverage REAL,
    live INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX frames_by_digest ON frames (digest);
CREATE INDEX frames_by_card ON frames (card_id, model_id);
CREATE INDEX trusted_frames_by_time ON frames (time) WHERE clock_trusted;
CREATE INDEX frames_by_time ON frames (time, quality, model_id, clock_trusted);

CREATE TABLE catches (
    id TEXT PRIMARY KEY,
    card_id TEXT NOT NULL REFERENCES cards (id),
    first_frame_id INTEGER NOT NULL REFERENCES frames (id),
    already_there INTEGER NOT NULL,
    on_card INTEGER NOT NULL,
    label TEXT,
    abstention TEXT,
    taxon TEXT,
    confidence REAL NOT NULL,
    energy REAL NOT NULL,
    xmin REAL NOT NULL,
    ymin REAL NOT NULL,
    xmax REAL NOT NULL,
    ymax REAL NOT NULL,
    missed INTEGER NOT NULL DEFAULT 0,
    views BLOB,
    clarity REAL NOT NULL DEFAULT 1e9,
    length_mm REAL,
    caught TEXT,
    guess TEXT,
    dismissed INTEGER NOT NULL DEFAULT 0,
    pictured INTEGER NOT NULL DEFAULT 0,
    CHECK ((label IS NULL) != (abstention IS NULL))
);
CREATE INDEX catches_by_card ON catches (card_id, label, dismissed);
CREATE INDEX arrivals ON catches (label, caught, card_id, abstention, already_there, dismissed)
    WHERE NOT already_there AND NOT dismissed;

CREATE TABLE corrections (
    catch_id TEXT PRIMARY KEY REFERENCES catches (id),
    time TEXT NOT NULL,
    model_label TEXT,
    model_abstention TEXT,
    model_taxon TEXT
);
CREATE INDEX corrections_by_time ON corrections (time);

CREATE TABLE crops (
    catch_id TEXT NOT NULL UNIQUE REFERENCES catches (id),
    traits BLOB NOT NULL,
    jpeg BLOB NOT NULL
);

CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, date TEXT NOT NULL, text TEXT NOT NULL);

CREATE TABLE files (version TEXT PRIMARY KEY, outcome TEXT NOT NULL);

CREATE TABLE requests (id TEXT PRIMARY KEY, done INTEGER NOT NULL, answer TEXT NOT NULL);

CREATE TABLE alerts (condition TEXT PRIMARY KEY, raised TEXT NOT NULL, detail TEXT);

CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    topic TEXT NOT NULL,
    payload TEXT NOT NULL,
    retain INTEGER NOT NULL,
    sent INTEGER NOT NULL DEFAULT 0,
    has_jpeg INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX unsent ON outbox (seq) WHERE NOT sent;
CREATE INDEX thumbnails ON outbox (seq) WHERE has_jpeg;
CREATE INDEX sent_and_retained ON outbox (seq) WHERE retain AND sent;
"""

# Each connection makes its own, so that a rule can change without a new format.
VIEWS = """
-- A merged card never was one, and what it still holds are duplicates of another card's catches.
CREATE TEMP VIEW real_cards AS SELECT * FROM cards WHERE merged_into IS NULL;
CREATE TEMP VIEW real_catches AS SELECT rowid AS position, * FROM catches
    WHERE card_id NOT IN (SELECT id FROM cards WHERE merged_into IS NOT NULL);
-- What a person has called "not an insect" is in no total.
CREATE TEMP VIEW counted_catches AS SELECT * FROM real_catches WHERE NOT dismissed;
-- What was on a card's first photo belongs to no day.
CREATE TEMP VIEW new_catches AS SELECT * FROM counted_catches WHERE NOT already_there;
"""
