"""Change the card from another process. The store has one writer, so it is asked to."""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Literal

from sqlite_utils import Database

from trapline.errors import CardError, StoreBusyError
from trapline.ledger.changes import CardChanges
from trapline.ledger.store import fact, open_store, read_store, value
from trapline.mqtt.outbox import Outbox

Action = Literal["new", "undo"]
# Longer than a hung capture, or a slow board on a crowded frame.
WAIT_S = 180.0
_SUFFIX = ".request"
_REMEMBERED = 10_000


def ask(state: Path, action: Action) -> str:
    """Have the running trap do it, or do it here if there is none. Returns what was done."""
    with read_store(state):
        request = state / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.{action}{_SUFFIX}"
    deadline = time.monotonic() + WAIT_S
    request.touch()
    try:
        while request.exists() and time.monotonic() < deadline:
            with suppress(StoreBusyError), open_store(state) as db:
                answer_requests(db, CardChanges(db, Outbox(db, fact(db, "trap_id"))), state)
            time.sleep(0.05)
    finally:
        request.unlink(missing_ok=True)
    with read_store(state) as db:
        answers = db.execute("SELECT done, answer FROM requests WHERE id = ?", [request.name])
        done, answer = answers.fetchone() or (False, f"the trap on {state} does not answer")
    if not done:
        raise CardError(answer)
    return answer


def was_answered(db: Database, request_id: str) -> bool:
    return bool(value(db, "SELECT 1 FROM requests WHERE id = ?", request_id))


def note_request(db: Database, request_id: str, done: bool, answer: str) -> None:
    added = db.execute("INSERT INTO requests VALUES (?, ?, ?)", [request_id, done, answer])
    db.execute("DELETE FROM requests WHERE rowid <= ? - ?", [added.lastrowid, _REMEMBERED])


def answer_requests(db: Database, changes: CardChanges, state: Path) -> bool:
    """Returns whether there were any."""
    requests = sorted(state.glob(f"*{_SUFFIX}"))
    for request in requests:
        # The file outlives a power cut between the commit and its removal.
        if not was_answered(db, request.name):
            with db.atomic():
                try:
                    undo = request.stem.endswith(".undo")
                    done, answer = True, changes.undo() if undo else changes.declare_new()
                except CardError as error:
                    done, answer = False, str(error)
                note_request(db, request.name, done, answer)
        request.unlink(missing_ok=True)
    return bool(requests)
