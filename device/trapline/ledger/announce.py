"""Turn what happens on a card into messages."""

import base64
from datetime import datetime
from typing import Any

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Boxes, Indices, Pixels
from trapline.bundle import Manifest
from trapline.messages.kinds import (
    Abstained,
    AbstentionTotals,
    CardChange,
    CardEvent,
    Catch,
    Catches,
    Counts,
    Lifetime,
    Revised,
)
from trapline.store.cards import card_row, first_opened
from trapline.store.catches import Totals, card_totals, new_ever, new_in_frame
from trapline.store.frames import FrameRow
from trapline.store.outbox import Outbox
from trapline.tracking.card import CardUpdate, Revision, TrackedCard
from trapline.vision.crop import crop
from trapline.vision.photo import encode_jpeg
from trapline.vision.results import Insect

THUMBNAIL_PX = 96
_THUMBNAIL_MARGIN = 1.5
# With the longest labels, this many still fit in a message.
ROWS_A_MESSAGE = 50


def counts_message(db: Database, frame: FrameRow, labels: list[str]) -> Counts:
    """Make a frame's message. `labels` are those that its model can give."""
    totals: dict[str, Totals | None] = dict.fromkeys(("new", "on_card", "card_total"))
    if frame.card_id and card_row(db, frame.card_id).was_seen:
        totals["card_total"] = card_totals(db, frame.card_id)
    if frame.card_id and frame.quality == "ok":
        totals["on_card"] = card_totals(db, frame.card_id, "on_card")
        totals["new"] = Totals.of(new_in_frame(db, frame.card_id, frame.id), labels)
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
    totals = vars(card_totals(db, card_id))
    outbox.add(
        CardEvent(event=event, card_id=card_id, by=by, merged_into=merged_into, **totals), time
    )


def announce_news(
    outbox: Outbox,
    card: TrackedCard,
    update: CardUpdate,
    pixels: Pixels,
    manifest: Manifest,
    time: datetime,
) -> None:
    announce_catches(outbox, card, update.new, update.revisions, time)
    boxes = card.photo_boxes()
    for row in [*update.added, *(row for row, old in update.revisions if old.label)]:
        if reason := card.names[row].abstention:
            fields = catch_fields(card, row, boxes)
            thumbnail = crop(pixels, np.array(fields["box"]), THUMBNAIL_PX, _THUMBNAIL_MARGIN)
            message = Abstained(
                card_id=card.id,
                reason=reason,
                threshold=manifest.classifier.energy_threshold,
                jpeg=base64.b64encode(encode_jpeg(thumbnail, quality=80)).decode(),
                **fields,
            )
            outbox.add(message, time)


def announce_catches(
    outbox: Outbox, card: TrackedCard, new: Indices, revisions: list[Revision], time: datetime
) -> None:
    boxes = card.photo_boxes()
    catches = [Catch(**catch_fields(card, row, boxes)) for row in new]
    revised = [
        Revised(
            old_label=old.label, old_abstention=old.abstention, **catch_fields(card, row, boxes)
        )
        for row, old in revisions
    ]
    for start in range(0, len(catches), ROWS_A_MESSAGE):
        outbox.add(Catches(card_id=card.id, catches=catches[start:][:ROWS_A_MESSAGE]), time)
    for start in range(0, len(revised), ROWS_A_MESSAGE):
        outbox.add(Catches(card_id=card.id, revisions=revised[start:][:ROWS_A_MESSAGE]), time)


def catch_fields(card: TrackedCard, row: int, boxes: Boxes) -> dict[str, Any]:
    insect = Insect.of(boxes[row], card.names[row])
    return {"catch_id": card.ids[row], "length_mm": card.lengths_mm[row], **vars(insect)}
