"""The `frames` and `files` tables: every photo that the trap has dealt with."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlite_utils import Database

from trapline import clock
from trapline.store.database import column, value

_LAST_SIGHT = "SELECT {} FROM frames WHERE quality IN ('ok', 'frozen') ORDER BY id DESC LIMIT 1"


class FrameRow(NamedTuple):
    id: int
    name: str
    time: str
    clock_trusted: bool
    quality: str
    model_id: str
    card_id: str | None
    coverage: float | None


class Looks(NamedTuple):
    """Some usable frames, with the times of the earliest and the latest."""

    card_id: str | None
    model_id: str
    clock_trusted: bool
    number: int
    first: str
    last: str


def is_done(db: Database, version: str) -> bool:
    return value(db, "SELECT 1 FROM files WHERE version = ?", version) is not None


def mark_done(db: Database, version: str | None, outcome: str) -> None:
    """Note that a file needs no second look. A live capture has no version, and is no file."""
    if version:
        db.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", [version, outcome])


def add_frame(db: Database, **columns: str | float | None) -> FrameRow:
    marks = ", ".join("?" * len(columns))
    db.execute(f"INSERT INTO frames ({', '.join(columns)}) VALUES ({marks})", [*columns.values()])
    return last_frames(db, 1)[0]


def frames_of(db: Database, card_id: str | None) -> list[FrameRow]:
    """Return a card's frames in order, or for None those from before the first card."""
    return _select(db, "WHERE card_id IS ? ORDER BY id", card_id)


def last_frames(db: Database, number: int) -> list[FrameRow]:
    return _select(db, "ORDER BY id DESC LIMIT ?", number)


def last_usable(db: Database, card_id: str | None = None) -> FrameRow | None:
    """Return the last usable frame of a card, or of any."""
    last = "SELECT max(id) FROM frames WHERE card_id = ?1"
    # Going back from the card's last frame reads few rows, where the index would sort them all.
    where = f"+card_id = ?1 AND id <= ({last})" if card_id else "? IS NULL"
    rows = _select(db, f"WHERE {where} AND quality = 'ok' ORDER BY id DESC LIMIT 1", card_id)
    return rows[0] if rows else None


def usable_before(db: Database, frame_id: int, number: int) -> int:
    """Return the ID of the usable frame of the same card that is this many before a frame."""
    card = "(SELECT card_id FROM frames WHERE id = ?1)"
    frames = f"SELECT id FROM frames WHERE +card_id = {card} AND id <= ?1 AND quality = 'ok'"
    return value(
        db, f"SELECT min(id) FROM ({frames} ORDER BY id DESC LIMIT ?2)", frame_id, number + 1
    )


def first_frame_id(db: Database, card_id: str) -> int:
    """Return the ID of a card's first usable frame."""
    return value(db, "SELECT min(id) FROM frames WHERE card_id = ? AND quality = 'ok'", card_id)


def opening_frames(db: Database) -> list[FrameRow]:
    """Return each card's first usable frame, which can show no arrival."""
    # Going on from the card's first frame reads few rows, where the index would visit them all.
    first = (
        "SELECT id FROM frames WHERE id >= (SELECT min(id) FROM frames WHERE card_id = cards.id) "
        "AND +card_id = cards.id AND quality = 'ok' ORDER BY id LIMIT 1"
    )
    return _select(db, f"WHERE id IN (SELECT ({first}) FROM cards)")


def last_watched(db: Database) -> datetime | None:
    """Return the time of the last frame that could have shown an arrival."""
    return _time(
        db,
        "SELECT time FROM frames AS later WHERE quality = 'ok' AND EXISTS (SELECT 1 FROM frames "
        "WHERE card_id = later.card_id AND quality = 'ok' AND id < later.id) "
        "ORDER BY id DESC LIMIT 1",
    )


def usable_between(db: Database, start: str, end: str, by_card: bool) -> list[Looks]:
    """Count the usable frames of a span by model, and by whether their time is trusted.

    To tell the cards apart as well is slower, since the index does not have them.
    """
    rows = db.execute(
        f"SELECT {'card_id' if by_card else 'NULL'}, model_id, clock_trusted, count(*), "
        "min(time), max(time) FROM frames INDEXED BY frames_by_time "
        f"WHERE time >= ? AND time < ? AND quality = 'ok' GROUP BY 2, 3{', 1' * by_card}",
        [start, end],
    )
    return list(map(Looks._make, rows))


def last_look_before(db: Database, end: str) -> datetime | None:
    """Return the latest trusted time of a usable frame before a time."""
    query = "SELECT time FROM frames INDEXED BY frames_by_time WHERE time < ? AND quality = 'ok' "
    return _time(db, query + "AND clock_trusted ORDER BY time DESC LIMIT 1", end)


def first_look(db: Database, start: str = "") -> datetime | None:
    """Return the earliest trusted time of a usable frame, from a time on."""
    query = "SELECT time FROM frames INDEXED BY frames_by_time WHERE time >= ? AND quality = 'ok' "
    return _time(db, query + "AND clock_trusted ORDER BY time LIMIT 1", start)


def has_usable(db: Database, start: str, end: str) -> bool:
    query = "SELECT 1 FROM frames WHERE time >= ? AND time < ? AND quality = 'ok'"
    return bool(value(db, query, start, end))


def is_untrusted(db: Database, time: str) -> bool:
    return bool(value(db, "SELECT 1 FROM frames WHERE time = ? AND NOT clock_trusted", time))


def count_untrusted(db: Database) -> int:
    query = "SELECT count(*) FROM frames INDEXED BY frames_by_time WHERE NOT clock_trusted"
    return value(db, query)


def untrusted_spans(db: Database) -> list[tuple[float, float]]:
    """Return the trusted times, in seconds, on either side of each run of untrusted frames."""
    rows = db.execute(
        "SELECT earlier.time, (SELECT time FROM frames WHERE id > own.id AND +clock_trusted "
        "ORDER BY id LIMIT 1) FROM frames AS own CROSS JOIN frames AS earlier "
        "ON earlier.id = own.id - 1 WHERE NOT own.clock_trusted AND +earlier.clock_trusted"
    )
    return [(clock.parse(a).timestamp(), clock.parse(b).timestamp()) for a, b in rows if b]


def trusted_span(db: Database, card_id: str) -> timedelta:
    """Return the time between the earliest and the latest trusted times of a card's frames."""
    end = "(SELECT {}(time) FROM frames WHERE card_id = ?1 AND clock_trusted)"
    first, last = db.execute(
        f"SELECT {end.format('min')}, {end.format('max')}", [card_id]
    ).fetchone()
    return clock.parse(last) - clock.parse(first) if first else timedelta(0)


def trusted_times(db: Database, card_id: str) -> list[datetime]:
    query = "SELECT time FROM frames WHERE card_id = ? AND +clock_trusted ORDER BY time"
    return list(map(clock.parse, column(db, query, card_id)))


def first_trusted(db: Database, since: str) -> datetime | None:
    return _time(db, "SELECT min(time) FROM frames WHERE clock_trusted AND time >= ?", since)


def last_trusted(db: Database, until: str, also_frozen: bool = True) -> datetime | None:
    query = "SELECT max(time) FROM frames WHERE clock_trusted AND time <= ? "
    return _time(db, query + "AND (? OR quality != 'frozen')", until, also_frozen)


def last_live_time(db: Database) -> datetime | None:
    """Return the last time that this machine's own clock gave a frame."""
    query = "SELECT time FROM frames WHERE live AND clock_trusted ORDER BY id DESC LIMIT 1"
    return _time(db, query)


def has_frame(db: Database, time: str, name: str) -> bool:
    """Return whether a frame has this time, and this name unless that is empty."""
    return bool(value(db, "SELECT 1 FROM frames WHERE time = ? AND ? IN ('', name)", time, name))


def is_frozen(db: Database, digest: str, picture: str) -> bool:
    """Return whether a photo repeats the last. No two exposures are the same to the last bit."""
    last = db.execute(_LAST_SIGHT.format("digest, picture")).fetchone()
    return bool(last) and (digest == last[0] or picture == last[1])


def name_of_copy(db: Database, digest: str, time: str, name: str) -> str | None:
    """Return the name of the stored frame that a photo is a copy of, if any.

    A blind or frozen camera's repeats are not copies, since they show that it is still blind.
    """
    return value(
        db,
        "SELECT name FROM frames WHERE digest = ?1 AND (time = ?2 OR quality IN ('ok', 'frozen') "
        f"AND (time > ?2 OR name = ?3 OR digest != ({_LAST_SIGHT.format('digest')})))",
        *(digest, time, name),
    )


def distrust_before_leap(db: Database, frame: FrameRow) -> None:
    """Distrust a card's earlier frames if this one is months away: their clock was wrong."""
    before = _time(
        db,
        "SELECT time FROM frames WHERE +card_id = ?1 AND +clock_trusted AND quality = 'ok' "
        "AND id >= (SELECT min(id) FROM frames WHERE card_id = ?1) AND id < ?2 "
        "ORDER BY id DESC LIMIT 1",
        *(frame.card_id, frame.id),
    )
    if frame.clock_trusted and before and abs(clock.parse(frame.time) - before) > clock.LEAP:
        db.execute(
            "UPDATE frames SET clock_trusted = 0 WHERE card_id = ? AND id < ? "
            "AND abs(julianday(time) - julianday(?)) > ?",
            [frame.card_id, frame.id, frame.time, clock.LEAP.days],
        )


def distrust_live(db: Database, span: Sequence[datetime]) -> None:
    """Distrust the frames that this machine's clock dated before it was put right."""
    query = "UPDATE frames SET clock_trusted = 0 WHERE live AND time BETWEEN ? AND ?"
    db.execute(query, [clock.rfc3339(end) for end in span])


def _select(db: Database, clauses: str, *values: object) -> list[FrameRow]:
    rows = db.execute(f"SELECT {', '.join(FrameRow._fields)} FROM frames {clauses}", values)
    return list(map(FrameRow._make, rows))


def _time(db: Database, query: str, *values: object) -> datetime | None:
    text = value(db, query, *values)
    return clock.parse(text) if text else None
