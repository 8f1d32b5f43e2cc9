"""The store's tables, as the steps that made them."""

# Step N brings a store from version N - 1 to N. A released step never changes.
MIGRATIONS = [
    """
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);

    CREATE TABLE models (id TEXT PRIMARY KEY, labels TEXT NOT NULL);

    CREATE TABLE cards (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        opened TEXT NOT NULL,
        closed TEXT
    );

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
        height INTEGER NOT NULL
    );
    CREATE INDEX frames_by_digest ON frames (digest);
    CREATE INDEX frames_by_card ON frames (card_id, model_id);
    CREATE INDEX trusted_frames_by_time ON frames (time) WHERE clock_trusted;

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
        CHECK ((label IS NULL) != (abstention IS NULL))
    );
    CREATE INDEX catches_by_card ON catches (card_id, label);

    CREATE TABLE files (version TEXT PRIMARY KEY, outcome TEXT NOT NULL);

    CREATE TABLE alerts (condition TEXT PRIMARY KEY, raised TEXT NOT NULL);

    CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        topic TEXT NOT NULL,
        payload TEXT NOT NULL,
        retain INTEGER NOT NULL,
        sent INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX unsent ON outbox (seq) WHERE NOT sent;
    """,
    """
    ALTER TABLE cards ADD opened_by TEXT NOT NULL DEFAULT 'trap';
    ALTER TABLE cards ADD follows TEXT REFERENCES cards (id);
    ALTER TABLE cards ADD merged_into TEXT REFERENCES cards (id);
    ALTER TABLE cards ADD state TEXT;
    UPDATE cards SET state = (
        SELECT json_object(
            'size', json_array(width, height), 'pose', json('[[1, 0, 0], [0, 1, 0], [0, 0, 1]]'),
            'placement', json('[[1, 0, 0], [0, 1, 0], [0, 0, 1]]'),
            'model_id', model_id, 'colour', NULL, 'contrast', 1,
            'near_misses', json('[[], []]'), 'turn', json_array(),
            'candidates', json_array()
        ) FROM frames WHERE card_id = cards.id AND quality = 'ok'
    );
    CREATE INDEX open_cards ON cards (id) WHERE closed IS NULL;

    ALTER TABLE frames ADD picture TEXT;
    ALTER TABLE frames ADD coverage REAL;
    ALTER TABLE frames ADD live INTEGER NOT NULL DEFAULT 0;

    ALTER TABLE catches ADD missed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE catches ADD views BLOB;
    ALTER TABLE catches ADD clarity REAL NOT NULL DEFAULT 1e9;
    ALTER TABLE catches ADD length_mm REAL;

    ALTER TABLE outbox ADD has_jpeg INTEGER NOT NULL DEFAULT 0;
    UPDATE outbox SET has_jpeg = 1 WHERE topic LIKE '%/abstentions';
    CREATE INDEX thumbnails ON outbox (seq) WHERE has_jpeg;
    CREATE INDEX sent_and_retained ON outbox (seq) WHERE retain AND sent;

    CREATE TABLE memories (card_id TEXT PRIMARY KEY REFERENCES cards (id), maps BLOB NOT NULL);

    CREATE TABLE last_scan (only INTEGER PRIMARY KEY, model_id TEXT NOT NULL, scan BLOB NOT NULL);

    CREATE TABLE requests (id TEXT PRIMARY KEY, done INTEGER NOT NULL, answer TEXT NOT NULL);

    INSERT INTO facts VALUES ('trap_id', coalesce(
        (SELECT json_extract(payload, '$.trap') FROM outbox ORDER BY seq DESC LIMIT 1), 'trap'
    ));
    """,
    """
    ALTER TABLE catches ADD caught TEXT;
    UPDATE catches SET caught = (SELECT time FROM frames WHERE id = first_frame_id);
    ALTER TABLE catches ADD guess TEXT;
    ALTER TABLE catches ADD dismissed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE catches ADD pictured INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX arrivals ON catches (label, caught, card_id, abstention, already_there, dismissed)
        WHERE NOT already_there AND NOT dismissed;
    DROP INDEX catches_by_card;
    CREATE INDEX catches_by_card ON catches (card_id, label, dismissed);
    CREATE INDEX frames_by_time ON frames (time, quality, model_id, clock_trusted);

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

    CREATE TABLE species (label TEXT PRIMARY KEY, role TEXT NOT NULL, taxonomy TEXT NOT NULL);
    INSERT OR IGNORE INTO species
        SELECT json_each.value, 'unspecified', '[]' FROM models, json_each(labels);

    CREATE TABLE notes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        date TEXT NOT NULL,
        text TEXT NOT NULL
    );

    ALTER TABLE alerts ADD detail TEXT;
    UPDATE alerts SET detail = (
        SELECT json_extract(payload, '$.detail') FROM outbox
        WHERE topic LIKE '%/alerts' AND json_extract(payload, '$.condition') = condition
        ORDER BY seq DESC LIMIT 1
    );
    """,
]
VERSION = len(MIGRATIONS)
