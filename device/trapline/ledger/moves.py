"""Tell subscribers of the catches that an undo or a redo moves, retracts or brings back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlite_utils import Database

from trapline import clock
from trapline.ledger.announce import announce_catches, stated
from trapline.messages.kinds import CardTotals, Catch, Revised
from trapline.store.catches import Row, card_totals
from trapline.store.outbox import Outbox
from trapline.store.tracked import load_card
from trapline.store.undone import standings
from trapline.vision.results import DEBRIS


@contextmanager
def announcing_moves(db: Database, outbox: Outbox, card_ids: tuple[str, str]) -> Iterator[None]:
    """Announce each catch of two cards whose standing the block changes."""
    before = standings(db, card_ids)
    yield
    after = standings(db, card_ids)
    for card in filter(None, (load_card(db, card_id) for card_id in card_ids)):
        boxes, arrivals, revisions = card.photo_boxes(), [], []
        for row, catch_id in enumerate(card.ids):
            old, new = before[catch_id], after[catch_id]
            if _place(old) == _place(new) or not (_is_told(old) or _is_told(new)):
                continue
            fields = stated(db, card, row, boxes)
            if old["already_there"] and not new["already_there"]:
                arrivals.append(Catch(**fields))
            elif new["already_there"] and not old["already_there"]:
                # It leaves its day, and then comes back to its card.
                revisions.append(_moved(fields | {"already_there": False}, new, True, False))
                revisions.append(_moved(fields, new, False, True))
            else:
                revisions.append(_moved(fields, new, old["counts"], new["counts"]))
        total = CardTotals(**vars(card_totals(db, card.id)))
        announce_catches(outbox, card.id, arrivals, revisions, clock.now(), total)


def _place(catch: Row) -> tuple[str, bool, bool]:
    return catch["card_id"], catch["already_there"], catch["is_real"]


def _is_told(catch: Row) -> bool:
    """Return whether subscribers hear of a catch, as they do of arrivals and unnamed insects."""
    return bool(catch["counts"] and (catch["abstention"] or not catch["already_there"]))


def _moved(fields: dict[str, Any], catch: Row, counted: bool, counts: bool) -> Revised:
    """Make a revision that keeps a catch's name. One that does not count reads as dismissed."""
    name = catch["label"], catch["abstention"]
    old_label, old_abstention = name if counted else (DEBRIS, None)
    fields = {**fields, "by": "person"}
    if not counts:
        fields = {**fields, "label": DEBRIS, "abstention": None}
    return Revised(
        **fields,
        **{key: catch[key] for key in ("model_label", "model_abstention")},
        old_label=old_label,
        old_abstention=old_abstention,
        dismissed=not counts,
        old_dismissed=not counted,
        moved=True,
    )
