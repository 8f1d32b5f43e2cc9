-- A collector has these four tables too, and the same queries. Times are seconds since 1970.

-- Each time that an alert was raised. `trap` is empty on a trap.
CREATE TABLE past_alerts (
    id INTEGER PRIMARY KEY,
    trap TEXT NOT NULL DEFAULT '',
    condition TEXT NOT NULL,
    detail TEXT,
    raised REAL NOT NULL,
    is_trusted INTEGER NOT NULL,
    cleared REAL,
    -- When this row was written. An alert about an old photo is raised at the photo's time.
    stored REAL NOT NULL DEFAULT 0,
    -- Its notification, once it is to be told.
    title TEXT,
    body TEXT
);
CREATE INDEX past_alerts_by_condition ON past_alerts (trap, condition, raised);
CREATE INDEX open_alerts ON past_alerts (condition) WHERE cleared IS NULL;

CREATE TABLE alert_pictures (alert_id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);

-- The URLs in the settings, each known only by a digest.
CREATE TABLE targets (target TEXT PRIMARY KEY, name TEXT NOT NULL);

CREATE TABLE deliveries (
    alert_id INTEGER NOT NULL,
    target TEXT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    sent REAL,
    cause TEXT,
    -- Digests of those of the URL's recipients who have it already.
    reached TEXT NOT NULL DEFAULT '',
    is_set_aside INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (alert_id, target)
);
CREATE INDEX deliveries_by_state ON deliveries (state, target, is_set_aside, alert_id);

-- The history so far is in the messages that are still stored, and in the alerts that are raised.
INSERT INTO past_alerts (condition, detail, raised, is_trusted, cleared)
SELECT condition, detail, time, is_trusted, next_time FROM (
    SELECT *, lead(time) OVER (PARTITION BY condition ORDER BY seq) AS next_time FROM (
        SELECT seq,
            json_extract(payload, '$.condition') AS condition,
            json_extract(payload, '$.detail') AS detail,
            json_extract(payload, '$.state') AS state,
            json_extract(payload, '$.clock_trusted') AS is_trusted,
            round((julianday(json_extract(payload, '$.time')) - 2440587.5) * 86400, 3) AS time
        FROM outbox WHERE topic LIKE 'trapline/%/alerts'
    )
) WHERE state = 'raised' AND (next_time NOT NULL OR condition IN (SELECT condition FROM alerts))
ORDER BY seq;

INSERT INTO past_alerts (condition, detail, raised, is_trusted)
SELECT condition, detail, round((julianday(raised) - 2440587.5) * 86400, 3), 1 FROM alerts
WHERE condition NOT IN (SELECT condition FROM past_alerts WHERE cleared IS NULL)
