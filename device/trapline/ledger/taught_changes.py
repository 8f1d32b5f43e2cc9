"""Change taught names and zeros between frames, and tell subscribers. Call inside a transaction."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import simplejpeg
from sqlite_utils import Database

from trapline import clock
from trapline.ledger.alerts import Alerts
from trapline.ledger.announce import abstained, announce_catches, revised, stated
from trapline.ledger.taught_names import Naming, lay_over
from trapline.messages.conditions import SPECIES_UNRELIABLE
from trapline.messages.kinds import CardTotals, Catches
from trapline.store import taught
from trapline.store.cards import all_cards
from trapline.store.catches import card_totals
from trapline.store.crops import crop_of
from trapline.store.database import fact
from trapline.store.examples import begin_epoch, learned, save_learned
from trapline.store.outbox import Outbox
from trapline.store.sought import Sought, add_relabelling, begin_span, counted_labels, end_span
from trapline.store.tracked import load_card
from trapline.store.verdicts import verdicts_of
from trapline.tracking.card import Revision, TrackedCard
from trapline.vision.teaching.features import PICTURE_MARGIN
from trapline.vision.teaching.lessons import Lessons

# The fact that has the gate's limit, for messages that are made while no model is loaded.
THRESHOLD = "energy_threshold"


def stored_lessons(db: Database) -> Lessons | None:
    """Return what was last learned, unless another release learned it in another way."""
    return Lessons.from_bytes(data) if (data := learned(db)) else None


def rename_catches(db: Database, outbox: Outbox, catch_ids: Iterable[str], naming: Naming) -> None:
    for card_id, ids in taught.by_card(db, catch_ids).items():
        card = load_card(db, card_id)
        assert card
        row_of = {catch_id: row for row, catch_id in enumerate(card.ids)}
        revisions = lay_over(db, card, [row_of[one] for one in ids], naming)
        if revisions:
            _announce(db, outbox, card, revisions)


@contextmanager
def announcing_relabellings(db: Database, outbox: Outbox) -> Iterator[None]:
    """Announce each card on which the block renames, withdraws or restores a species' zeros."""
    before = Sought(db)
    yield
    after = Sought(db)
    for card in all_cards(db):
        if (labels := after.relabelled(card.id)) != before.relabelled(card.id):
            total = CardTotals(**vars(card_totals(db, card.id)))
            outbox.add(Catches(card_id=card.id, relabelled=labels, card_total=total), clock.now())


def move_taught(db: Database, outbox: Outbox, old: str, new: str, is_merge: bool) -> None:
    """Let all that was taught under one label follow it to another.

    A renamed species is counted on without a break. A merged one gives up its zeros, since the
    other was not sought with it.
    """
    if not is_merge:
        _carry_on(db, outbox, old, new)
    with announcing_relabellings(db, outbox):
        end_span(db, old)
        sought = Sought(db)
        for card in all_cards(db):
            if old in sought.told_on(card.id):
                add_relabelling(db, card.id, old)
        _restate(db, outbox, taught.move_label(db, old, new, is_merge), old)


def unmerge_taught(db: Database, outbox: Outbox, old: str, into: str) -> None:
    with announcing_relabellings(db, outbox):
        _restate(db, outbox, taught.unmerge_label(db, old), into)


def _carry_on(db: Database, outbox: Outbox, old: str, new: str) -> None:
    """Give a renamed species its lessons, its place among the counted ones, and its alert."""
    if lessons := stored_lessons(db):
        save_learned(db, "from before a renaming", lessons.renamed(old, new).to_bytes())
    if old in (counted := counted_labels(db)) and new not in counted:
        begin_span(db, new)
    alerts, prefix = Alerts(db, outbox), f"{SPECIES_UNRELIABLE}:"
    if detail := alerts.details().get(prefix + old):
        alerts.set(prefix + old, None)
        alerts.set(prefix + new, new + detail.removeprefix(old))


def _announce(db: Database, outbox: Outbox, card: TrackedCard, revisions: list[Revision]) -> None:
    """Announce revisions, and send the stored picture of each catch that has lost its name."""
    boxes, now = card.photo_boxes(), clock.now()
    fields = {row: stated(db, card, row, boxes) for row, _ in revisions}
    total = CardTotals(**vars(card_totals(db, card.id)))
    rows = [revised(old, fields[row]) for row, old in revisions]
    announce_catches(outbox, card.id, [], rows, now, total)
    for row, old in revisions:
        if old.label and card.names[row].abstention and (jpeg := crop_of(db, card.ids[row])):
            picture = simplejpeg.decode_jpeg(jpeg, "BGR")
            box = len(picture) / 2 * (1 + np.array([-1, -1, 1, 1]) / PICTURE_MARGIN)
            threshold = float(fact(db, THRESHOLD))
            outbox.add(abstained(card.id, fields[row], threshold, picture, box), now)


def _restate(db: Database, outbox: Outbox, catch_ids: list[str], last_label: str) -> None:
    begin_epoch(db)
    # What a person turned down under the last label stays so under the next.
    verdicts = verdicts_of(db, catch_ids).items()
    rename_catches(
        db, outbox, (id_ for id_, v in verdicts if last_label not in v.rejected), Naming()
    )
