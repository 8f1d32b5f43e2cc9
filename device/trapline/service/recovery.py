"""Go on after the store is lost, without reporting old catches as new."""

import sqlite3
import tempfile
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from sqlite_utils import Database

from trapline import clock
from trapline.files import sync_folder
from trapline.ledger.alerts import STORE_REPLACED, Alerts
from trapline.ledger.store import FILE_NAME, fact, set_fact, value
from trapline.mqtt.outbox import Outbox

# Outside the store, since it matters only once that is gone.
_BOOKMARK = "last-frame"


def is_corruption(error: BaseException | None) -> bool:
    """sqlite3 raises a subclass for everything else, such as a full disk."""
    return type(error) is sqlite3.DatabaseError


def damage_of(state: Path) -> str | None:
    path = state / FILE_NAME
    if not path.exists():
        return None
    try:
        # Read-only: closing a writer would fold its log into the damaged file.
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as link:
            (verdict,) = link.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        return str(error) if is_corruption(error) else None
    return None if verdict == "ok" else " ".join(verdict.split())


def set_aside(state: Path) -> Path:
    """Move the store's files, all of them and unchanged, into a new folder."""
    folder = Path(tempfile.mkdtemp(prefix=f"corrupt-{clock.now():%Y%m%dT%H%M%SZ}-", dir=state))
    # The log first: it must never meet a new database.
    for name in (f"{FILE_NAME}-wal", f"{FILE_NAME}-shm", FILE_NAME):
        with suppress(FileNotFoundError):
            (state / name).rename(folder / name)
    sync_folder(state)
    return folder


def write_bookmark(state: Path, time: datetime) -> None:
    with suppress(OSError):
        (draft := state / f".{_BOOKMARK}").write_text(clock.rfc3339(time))
        draft.replace(state / _BOOKMARK)


def notice_replacement(db: Database, outbox: Outbox, state: Path, loss: str | None) -> None:
    """A store that lacks the bookmarked frame is new, or an old copy. `loss` is why, if known."""
    last = None
    with suppress(OSError, ValueError):
        last = clock.rfc3339(clock.parse((state / _BOOKMARK).read_text()))
    known = last == fact(db, "replaces_until") or value(
        db, "SELECT 1 FROM frames WHERE time = ?", last
    )
    if last and not known:
        outbox.renew_store_id()
        set_fact(db, "replaces_until", last)
        loss = loss or f"the store lacks frames that were counted, up to {last}"
    if loss:
        Alerts(db, outbox).set(STORE_REPLACED, f"{loss}; what is on the card now is not new")
