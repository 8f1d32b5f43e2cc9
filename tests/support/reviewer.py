"""A person in Review, who does anything at random."""

import base64
from contextlib import suppress

import numpy as np

from trapline.errors import ChangeError
from trapline.ledger.edits import Editor
from trapline.store.cards import current_card
from trapline.store.database import column
from trapline.store.edits import latest_edits
from trapline.store.species import roles
from trapline.store.verdicts import OTHER
from trapline.vision.photo import encode_jpeg

NAMES = ("whitefly", "thrips", "Bradysia sp.", "a/b #+", "debris", OTHER)
_PICTURE = encode_jpeg(np.full((48, 48, 3), 200, np.uint8))
ROLES = ("pest", "beneficial", "unspecified")


def addition(db, x, y, label, **details):
    """The details of a request to add an insect, at a point in the card's coordinates."""
    card, jpeg = current_card(db), base64.b64encode(_PICTURE).decode()
    box = [x - 12, y - 12, x + 12, y + 12]
    return {"card_id": card and card.id, "box": box, "jpeg": jpeg, "label": label, **details}


def edit_at_random(db, outbox, rng):
    """Make one change with a `random.Random`. The trap may refuse it."""
    ids = column(db, "SELECT id FROM real_catches ORDER BY position")
    catches = rng.sample(ids, min(len(ids), rng.randint(1, 3)))
    name, species, role = rng.choice(NAMES), rng.choice(list(roles(db))), rng.choice(ROLES)
    place = rng.uniform(60, 800), rng.uniform(60, 540)
    action, details = rng.choice(
        [
            *[("name", {"catches": catches, "label": name, "role": role})] * 5,
            ("reject", {"catches": catches, "label": species}),
            ("skip", {"catches": catches}),
            ("take_back", {"catches": catches}),
            ("add", addition(db, *place, name, already_there=rng.random() < 0.5)),
            *[("rename", {"label": species, "to": rng.choice([name, species.upper()])})] * 2,
            *[("merge", {"label": species, "into": name})] * 2,
            ("set_role", {"label": species, "role": role}),
            ("forget", {"label": species, "is_forgotten": rng.random() < 0.5}),
        ]
    )
    with suppress(ChangeError), db.atomic():
        Editor(db, outbox).do(action, **details)


def act_at_random(db, outbox, rng):
    """Make one change, or undo a recent one. A ledger must then load its card again."""
    if (edits := latest_edits(db, 3)) and rng.random() < 0.3:
        with suppress(ChangeError), db.atomic():
            Editor(db, outbox).undo(rng.choice(edits).id)
    else:
        edit_at_random(db, outbox, rng)
