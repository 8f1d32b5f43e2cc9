"""The small tables: raised alerts, a technician's notes, and answers to requests."""

from sqlite_utils import Database

from trapline.store.database import value

_REMEMBERED_REQUESTS = 10_000


def raised_alerts(db: Database) -> list[tuple[str, str | None, str]]:
    """Return each raised condition with its detail and the time at which it was raised."""
    return db.execute("SELECT condition, detail, raised FROM alerts ORDER BY 1").fetchall()


def put_alert(db: Database, condition: str, time: str, detail: str) -> None:
    """Raise a condition, or change the detail of one that is raised."""
    query = "INSERT INTO alerts VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET detail = ?3"
    db.execute(query, [condition, time, detail])


def drop_alert(db: Database, condition: str) -> None:
    db.execute("DELETE FROM alerts WHERE condition = ?", [condition])


def all_notes(db: Database) -> list[tuple[str, str, int]]:
    """Return each note's date, text and ID, in that order."""
    return db.execute("SELECT date, text, id FROM notes ORDER BY 1, 2, 3").fetchall()


def put_note(db: Database, date: str, text: str) -> None:
    # A second tap on a slow link must not say that it was sprayed twice.
    db.execute(
        "INSERT INTO notes (date, text) SELECT ?1, ?2 "
        "WHERE NOT EXISTS (SELECT 1 FROM notes WHERE date = ?1 AND text = ?2)",
        [date, text],
    )


def drop_note(db: Database, note_id: str) -> str | None:
    """Delete a note, and return its date and text if it was there."""
    said = value(db, "SELECT date || ': ' || text FROM notes WHERE id = ?", note_id)
    db.execute("DELETE FROM notes WHERE id = ?", [note_id])
    return said


def answer_to(db: Database, request_id: str) -> tuple[bool, str] | None:
    """Return whether a request was done, with the answer, or None if it has not been answered."""
    return db.execute("SELECT done, answer FROM requests WHERE id = ?", [request_id]).fetchone()


def put_answer(db: Database, request_id: str, done: bool, answer: str) -> None:
    added = db.execute("INSERT INTO requests VALUES (?, ?, ?)", [request_id, done, answer])
    db.execute("DELETE FROM requests WHERE rowid <= ? - ?", [added.lastrowid, _REMEMBERED_REQUESTS])
