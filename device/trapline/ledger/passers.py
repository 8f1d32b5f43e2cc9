"""Withdraw the catches that turn out only to have passed. Call this inside a transaction."""

from datetime import datetime

from sqlite_utils import Database

from trapline.ledger.announce import announce_catches, stated
from trapline.messages.kinds import Revised
from trapline.store.corrections import delete_catch
from trapline.store.outbox import Outbox
from trapline.tracking.card import TrackedCard
from trapline.vision.results import DEBRIS


def withdraw(
    db: Database, outbox: Outbox, card: TrackedCard, rows: list[int], time: datetime
) -> None:
    """Delete catches, and tell subscribers that they are dismissed."""
    revisions = []
    for row in rows:
        fields = stated(db, card, row, card.photo_boxes())
        old = {"old_label": fields["label"], "old_abstention": fields["abstention"]}
        fields |= {"label": DEBRIS, "abstention": None, "dismissed": True, "by": "model"}
        revisions.append(Revised(**fields, **old))
        delete_catch(db, card.ids[row])
    announce_catches(outbox, card.id, [], revisions, time)
