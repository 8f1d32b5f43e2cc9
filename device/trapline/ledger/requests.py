"""Change the store from another process. It has one writer, which is asked to."""

import json
import logging
import os
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from sqlite_utils import Database

from trapline.errors import ChangeError, StoreBusyError, TraplineError
from trapline.files import write_whole
from trapline.ledger.changes import CardChanges
from trapline.ledger.edits import EditAction, Editor
from trapline.ledger.notes import add_note, delete_note
from trapline.store.database import fact, open_store, read_store
from trapline.store.notices import answer_to, put_answer
from trapline.store.outbox import Outbox

log = logging.getLogger(__name__)

Action = Literal["new", "undo", "redo", "note", "delete_note", "undo_edit"] | EditAction
# Longer than a hung capture, or a slow board on a crowded frame.
WAIT_S = 180.0
_SUFFIX = ".request"


def ask(state: Path, action: Action, **details: object) -> str:
    """Have the running trap make a change, or make it here if none runs. Return the answer."""
    with read_store(state):
        request = state / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.{action}{_SUFFIX}"
    deadline = time.monotonic() + WAIT_S
    write_whole(request, json.dumps(details).encode())
    try:
        while request.exists() and time.monotonic() < deadline:
            with suppress(StoreBusyError), open_store(state) as db:
                answer_requests(db, Outbox(db, fact(db, "trap_id")), state)
            time.sleep(0.02)
    finally:
        request.unlink(missing_ok=True)
    with read_store(state) as db:
        silence = False, f"the trap on {state} does not answer"
        done, answer = answer_to(db, request.name) or silence
    if not done:
        raise ChangeError(answer)
    return answer


def waiting_requests(state: Path) -> list[Path]:
    """List the requests in the order of their asking. A resting trap does so ten times a second."""
    with suppress(OSError):
        names = os.listdir(state)  # noqa: PTH208
        return sorted(state / name for name in names if name.endswith(_SUFFIX))
    return []


def answer_requests(db: Database, outbox: Outbox, state: Path) -> bool:
    """Do what other processes have asked for, and return whether there was anything."""
    requests = waiting_requests(state)
    for request in requests:
        # The file outlives a power cut between the commit and its removal.
        if not answer_to(db, request.name):
            with db.atomic():
                put_answer(db, request.name, *_answer(db, outbox, request))
        request.unlink(missing_ok=True)
    return bool(requests)


def _answer(db: Database, outbox: Outbox, request: Path) -> tuple[bool, str]:
    cards, editor = CardChanges(db, outbox), Editor(db, outbox)
    actions: dict[str, Callable[..., str]] = {
        "new": cards.declare_new,
        "undo": cards.undo,
        "redo": cards.redo,
        **{action: partial(editor.do, action) for action in get_args(EditAction)},
        "undo_edit": editor.undo,
        "note": partial(add_note, db),
        "delete_note": partial(delete_note, db),
    }
    try:
        action = actions[request.stem.rpartition(".")[2]]
        details = json.loads(request.read_bytes())
        with db.atomic():
            return True, action(**details)
    except TraplineError as error:
        return False, str(error)
    except (OSError, LookupError, TypeError, ValueError):
        # It would be there again after a restart, and so stop the trap for good.
        log.exception("%s cannot be answered", request.name)
        return False, "the trap could not do that; its log says why"
