"""A technician's notes on the trend, such as a spray or a release."""

import datetime

from sqlite_utils import Database

from trapline.errors import ChangeError

MAX_NOTE_CHARS = 300


def add_note(db: Database, date: str, text: str) -> str:
    try:
        day = datetime.date.fromisoformat(date).isoformat()
    except ValueError:
        raise ChangeError(f"{date!r} is not a date; write it like 2027-06-30") from None
    text = " ".join(text.split())
    if not 0 < len(text) <= MAX_NOTE_CHARS:
        raise ChangeError(f"a note has 1 to {MAX_NOTE_CHARS} characters, not {len(text)}")
    # A second tap on a slow link must not say that it was sprayed twice.
    db.execute(
        "INSERT INTO notes (date, text) SELECT ?1, ?2 "
        "WHERE NOT EXISTS (SELECT 1 FROM notes WHERE date = ?1 AND text = ?2)",
        [day, text],
    )
    return f"Noted for {day}."


def delete_note(db: Database, note: str) -> str:
    found = db.execute("SELECT date, text FROM notes WHERE id = ?", [note]).fetchone()
    db.execute("DELETE FROM notes WHERE id = ?", [note])
    return f"Deleted the note of {found[0]}: {found[1]}" if found else "That note is already gone."
