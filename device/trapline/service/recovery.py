"""Go on after the store is lost, without reporting old catches as new."""

import json
import tempfile
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from sqlite_utils import Database

from trapline import clock
from trapline.cameras import Frame
from trapline.files import sync_folder
from trapline.ledger.alerts import Alerts
from trapline.messages.conditions import STORE_REPLACED
from trapline.store.database import FILE_NAME, fact, set_fact
from trapline.store.frames import has_frame
from trapline.store.outbox import Outbox

# Outside the store, since it matters only once that is gone.
_BOOKMARK = "last-frame"
# The same for the last frame whose time could not be trusted, followed by its name.
_UNDATED_BOOKMARK = "last-undated-frame"


def set_aside(state: Path) -> Path:
    """Move the store's files, all of them and unchanged, into a new folder."""
    folder = Path(tempfile.mkdtemp(prefix=f"corrupt-{clock.now():%Y%m%dT%H%M%SZ}-", dir=state))
    # The log first: it must never meet a new database.
    for name in (f"{FILE_NAME}-wal", f"{FILE_NAME}-shm", FILE_NAME):
        with suppress(FileNotFoundError):
            (state / name).rename(folder / name)
    sync_folder(state)
    return folder


def write_bookmark(state: Path, frame: Frame, is_trusted: bool) -> None:
    """Note the last usable frame beside the store."""
    file, text = _BOOKMARK, clock.rfc3339(frame.time)
    if not is_trusted:
        file, text = _UNDATED_BOOKMARK, f"{text}\n{frame.name}"
    with suppress(OSError):
        (draft := state / f".{file}").write_text(text, "utf-8")
        draft.replace(state / file)


class _Bookmark(NamedTuple):
    time: str
    name: str
    written: str

    @property
    def text(self) -> str:
        return self.time + self.name


def _read_bookmark(path: Path) -> _Bookmark | None:
    with suppress(OSError, ValueError):
        time, _, name = path.read_text("utf-8").partition("\n")
        written = datetime.fromtimestamp(path.stat().st_mtime, timezone.utc)
        return _Bookmark(clock.rfc3339(clock.parse(time)), name, clock.rfc3339(written))
    return None


def notice_replacement(db: Database, outbox: Outbox, state: Path, loss: str | None) -> None:
    """Start a new store ID if a bookmarked frame is missing, and alert of any `loss`."""
    dated, undated = (_read_bookmark(state / file) for file in (_BOOKMARK, _UNDATED_BOOKMARK))
    noticed = fact(db, "replaces_until"), fact(db, "replaces_undated")
    lacking = [
        mark
        for mark in (dated, undated)
        if mark and mark.text not in noticed and not has_frame(db, mark.time, mark.name)
    ]
    if lacking:
        outbox.renew_store_id()
        for name, mark in (("replaces_until", dated), ("replaces_undated", undated)):
            if mark:
                set_fact(db, name, mark.text)
        last = max(filter(None, (dated, undated)), key=lambda mark: mark.written)
        set_fact(db, "replaces_file", json.dumps([last.name, last.written]))
        loss = loss or f"the store lacks frames that were counted, up to {last.name or last.time}"
    if loss:
        Alerts(db, outbox).set(STORE_REPLACED, f"{loss}; what is on the card now is not new")
