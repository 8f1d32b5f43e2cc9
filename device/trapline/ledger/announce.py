"""Turn what happens on a card into messages."""

import base64
from datetime import datetime
from typing import Any

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Boxes, Pixels
from trapline.bundle import Manifest
from trapline.messages.kinds import (
    Abstained,
    AbstentionTotals,
    CardChange,
    CardEvent,
    CardTotals,
    Catch,
    Catches,
    Counts,
    Lifetime,
    Revised,
    Timed,
)
from trapline.store.cards import card_row, first_opened
from trapline.store.catches import Totals, card_totals, count_by_label, first_sight, new_ever
from trapline.store.frames import FrameRow
from trapline.store.outbox import Outbox
from trapline.store.taught import namer
from trapline.tracking.card import CardUpdate, TrackedCard
from trapline.vision.crop import crop
from trapline.vision.photo import Photo, encode_jpeg
from trapline.vision.results import Insect, Name

THUMBNAIL_PX = 96
_THUMBNAIL_MARGIN = 1.5
# With the longest labels, this many still fit in a message.
ROWS_A_MESSAGE = 50


def counts_message(db: Database, frame: FrameRow, labels: list[str], new_ids: list[str]) -> Counts:
    """Make a frame's message, from the labels that it could give and the arrivals that it found."""
    totals: dict[str, Totals | None] = dict.fromkeys(("new", "on_card", "card_total"))
    if frame.card_id and card_row(db, frame.card_id).was_seen:
        totals["card_total"] = card_totals(db, frame.card_id)
    if frame.card_id and frame.quality == "ok":
        totals["on_card"] = card_totals(db, frame.card_id, "on_card")
        totals["new"] = Totals.of(count_by_label(db, new_ids), labels)
    since = first_opened(db)
    return Counts(
        card_id=frame.card_id,
        model=frame.model_id,
        image=frame.name,
        quality=frame.quality,
        coverage=frame.coverage,
        lifetime=Lifetime(since=since, **vars(Totals.of(new_ever(db), labels))) if since else None,
        **{key: one.counts if one else None for key, one in totals.items()},
        abstentions=AbstentionTotals(
            **{key: one.abstentions if one else None for key, one in totals.items()}
        ),
    )


def announce_card(
    db: Database, outbox: Outbox, event: CardChange, card_id: str, time: datetime, by: str
) -> None:
    merged_into = card_row(db, card_id).merged_into
    message = CardEvent(
        event=event,
        card_id=card_id,
        by=by,
        merged_into=merged_into,
        first_frame_counts=merged_into is not None,
        **vars(card_totals(db, card_id)),
    )
    outbox.add(message, time)


def announce_news(
    db: Database,
    outbox: Outbox,
    card: TrackedCard,
    update: CardUpdate,
    photo: Photo,
    manifest: Manifest,
    time: datetime,
) -> None:
    """Announce what a frame changed, once it has been saved."""
    boxes, threshold = card.photo_boxes(), manifest.classifier.energy_threshold
    arrivals = [Catch(**stated(db, card, row, boxes)) for row in update.new]
    revisions = [revised(old, stated(db, card, row, boxes)) for row, old in update.revisions]
    announce_catches(outbox, card.id, arrivals, revisions, time)
    for row in [*update.added, *(row for row, old in update.revisions if old.label)]:
        if card.names[row].abstention:
            fields = stated(db, card, row, boxes)
            box = photo.in_pixels(np.array(fields["box"]))
            outbox.add(abstained(card.id, fields, threshold, photo.pixels, box), time)


def revised(old: Name, fields: dict[str, Any]) -> Revised:
    return Revised(old_label=old.label, old_abstention=old.abstention, **fields)


def abstained(
    card_id: str, fields: dict[str, Any], threshold: float, pixels: Pixels, box: Boxes
) -> Abstained:
    """Make the message of an unnamed insect, which lies in that box of those pixels."""
    thumbnail = encode_jpeg(crop(pixels, box, THUMBNAIL_PX, _THUMBNAIL_MARGIN), quality=80)
    jpeg, reason = base64.b64encode(thumbnail).decode(), fields["abstention"]
    return Abstained(card_id=card_id, reason=reason, threshold=threshold, jpeg=jpeg, **fields)


def announce_catches(
    outbox: Outbox,
    card_id: str,
    arrivals: list[Catch],
    revisions: list[Revised],
    time: datetime,
    card_total: CardTotals | None = None,
) -> None:
    for key, rows in (("catches", arrivals), ("revisions", revisions)):
        for start in range(0, len(rows), ROWS_A_MESSAGE):
            some: dict[str, Any] = {key: rows[start : start + ROWS_A_MESSAGE]}
            outbox.add(Catches(card_id=card_id, card_total=card_total, **some), time)


def stated(db: Database, card: TrackedCard, row: int, boxes: Boxes) -> dict[str, Any]:
    """Return all that a message says of a saved catch."""
    catch_id = card.ids[row]
    return {**catch_fields(card, row, boxes), **timing(db, catch_id), "by": namer(db, catch_id)}


def timing(db: Database, catch_id: str) -> dict[str, Any]:
    """Return the fields that date a catch. Every message about it must have them."""
    return dict(zip(Timed.model_fields, first_sight(db, catch_id), strict=True))


def catch_fields(card: TrackedCard, row: int, boxes: Boxes) -> dict[str, Any]:
    """Return what tracking knows of a catch. Only the store knows who named it."""
    insect = {k: v for k, v in vars(Insect.of(boxes[row], card.names[row])).items() if k != "by"}
    return {"catch_id": card.ids[row], "length_mm": card.lengths_mm[row], **insect}
