"""Make a person's request of a replayed trap, as its page or a command would."""

import json
import uuid
from pathlib import Path

from trapline.errors import ChangeError
from trapline.store.database import value
from trapline.store.notices import answer_to


def state_of(trap):
    return Path(value(trap.db, "SELECT file FROM pragma_database_list")).parent


def ask(trap, action, **details):
    request = state_of(trap) / f"{uuid.uuid4().hex}.{action}.request"
    request.write_text(json.dumps(details))
    trap.ledger.answer_requests()
    done, answer = answer_to(trap.db, request.name)
    if not done:
        raise ChangeError(answer)
    return answer
