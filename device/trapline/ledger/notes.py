"""A technician's notes on the trend, such as a spray or a release."""

import datetime

from sqlite_utils import Database

from trapline.errors import ChangeError
from trapline.store.notices import drop_note, put_note

MAX_NOTE_CHARS = 300


def add_note(db: Database, date: str, text: str) -> str:
    try:
        day = datetime.date.fromisoformat(date).isoformat()
    except ValueError:
        raise ChangeError(f"{date!r} is not a date; write it like 2027-06-30") from None
    text = " ".join(text.split())
    if not 0 < len(text) <= MAX_NOTE_CHARS:
        raise ChangeError(f"a note has 1 to {MAX_NOTE_CHARS} characters, not {len(text)}")
    put_note(db, day, text)
    return f"Noted for {day}."


def delete_note(db: Database, note: str) -> str:
    said = drop_note(db, note)
    return f"Deleted the note of {said}" if said else "That note is already gone."
