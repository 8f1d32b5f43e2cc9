"""Add an insect that the trap missed. Call each inside a transaction."""

import base64
import uuid

import numpy as np
from sqlite_utils import Database

from trapline import clock
from trapline.errors import ChangeError
from trapline.ledger.announce import announce_catches, catch_fields, timing
from trapline.ledger.corrections import Corrections
from trapline.ledger.labels import known_label
from trapline.messages.kinds import Catch, Catches, Revised, Role
from trapline.store.cards import current_card
from trapline.store.corrections import delete_catch
from trapline.store.crops import save_crop
from trapline.store.frames import last_usable, opening_frames
from trapline.store.outbox import Outbox
from trapline.store.tracked import load_card, save_card
from trapline.vision.boxes import centres, lengths
from trapline.vision.results import DEBRIS, Name

# The trap has no answer of its own for it.
_UNSEEN = Name(None, 0.0, 0.0, "unfamiliar", None)
# A catch whose middle is within this share of the new box's side is the same insect.
_SAME_PLACE = 0.35


def new_catch_id(card_id: str) -> str:
    return f"{card_id}-p{uuid.uuid4().hex[:8]}"


def was_added(catch_id: str) -> bool:
    return catch_id.rpartition("-")[2].startswith("p")


def added_places(db: Database, card_id: str) -> dict[str, list[float]]:
    """Return where the catches that people have added lie in the last usable photo."""
    card = load_card(db, card_id)
    assert card
    rows = zip(card.ids, card.photo_boxes().tolist(), card.on_card, strict=True)
    return {id_: box for id_, box, on_card in rows if on_card and was_added(id_)}


def add_catch(
    db: Database,
    outbox: Outbox,
    corrections: Corrections,
    card_id: str,
    box: list[float],
    jpeg: str,
    label: str,
    role: Role = "unspecified",
    already_there: bool = False,
    mm_per_px: float | None = None,
    catch_id: str | None = None,
    is_cut: bool = False,
) -> str:
    """Count an insect as of the last usable photo.

    `box` is in the card's coordinates, and `jpeg` is the insect's picture in Base64.
    """
    current, frame = current_card(db), last_usable(db, card_id)
    if not (current and current.id == card_id and frame and (card := load_card(db, card_id))):
        raise ChangeError("the card has been changed since that photo")
    if known_label(db, label) == DEBRIS:
        raise ChangeError("only an insect can be added")
    place = np.array(box, float)
    away = np.linalg.norm(centres(card.boxes[card.on_card]) - centres(place), axis=1)
    if (away < _SAME_PLACE * lengths(place)).any():
        raise ChangeError("the trap has a catch in that place already; tap it on Now to name it")
    catch_id = corrections.changes.added = catch_id or new_catch_id(card_id)
    row = card.add_by_person(place, _UNSEEN, catch_id)
    is_new = not already_there and frame not in opening_frames(db)
    save_card(db, card, frame.id, np.array([row] if is_new else [], int))
    save_crop(db, catch_id, base64.b64decode(jpeg), mm_per_px, is_cut)
    # It enters the totals unnamed, so that its name is a revision like any other.
    time = clock.parse(frame.time)
    fields = catch_fields(card, row, card.photo_boxes()) | timing(db, catch_id)
    with outbox.following_from(time, frame.clock_trusted):
        if is_new:
            announce_catches(outbox, card_id, [Catch(**fields)], [], time)
        else:
            entry = Revised(
                **fields,
                old_label=DEBRIS,
                old_abstention=None,
                old_dismissed=True,
                by="person",
            )
            outbox.add(Catches(card_id=card_id, revisions=[entry]), time)
    return corrections.name([catch_id], label, role).replace("Named", "Added", 1)


def remove_catch(db: Database, corrections: Corrections, catch_id: str) -> None:
    """Take an added catch out of subscribers' totals, and then out of the store."""
    corrections.name([catch_id], DEBRIS)
    delete_catch(db, catch_id)
