"""Turn what happens on a card into messages."""

import base64
from datetime import datetime
from typing import Any

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Boxes, Indices, Pixels
from trapline.bundle import Manifest
from trapline.ledger.card import Card, News, Revision
from trapline.ledger.store import value
from trapline.ledger.totals import Totals, card_totals, lifetime_totals
from trapline.mqtt.messages import (
    Abstained,
    AbstentionTotals,
    Agent,
    CardChange,
    CardEvent,
    Catch,
    Catches,
    Counts,
    Revised,
)
from trapline.mqtt.outbox import Outbox
from trapline.vision.crop import crop
from trapline.vision.photo import encode_jpeg
from trapline.vision.results import Insect

THUMBNAIL_PX = 96
_THUMBNAIL_MARGIN = 1.5
# With the longest labels, this many still fit in a message.
ROWS_A_MESSAGE = 50


def counts_message(db: Database, frame_id: int, labels: list[str]) -> Counts:
    """`labels` are those that the frame's model can give."""
    card_id, model_id, name, quality, coverage, was_seen = db.execute(
        "SELECT card_id, model_id, name, quality, coverage, state IS NOT NULL "
        "FROM frames LEFT JOIN cards ON cards.id = card_id WHERE frames.id = ?",
        [frame_id],
    ).fetchone()
    totals: dict[str, Totals | None] = dict.fromkeys(("new", "on_card", "card_total"))
    if was_seen:
        totals["card_total"] = card_totals(db, card_id)
    if quality == "ok":
        totals["on_card"] = card_totals(db, card_id, "on_card")
        new = card_totals(db, card_id, "first_frame_id = ? AND NOT already_there", frame_id)
        totals["new"] = Totals({label: new.counts[label] for label in labels}, new.abstentions)
    return Counts(
        card_id=card_id,
        model=model_id,
        image=name,
        quality=quality,
        coverage=coverage,
        lifetime=lifetime_totals(db, labels),
        **{key: one.counts if one else None for key, one in totals.items()},
        abstentions=AbstentionTotals(
            **{key: one.abstentions if one else None for key, one in totals.items()}
        ),
    )


def announce_card(
    db: Database, outbox: Outbox, event: CardChange, card_id: str, time: datetime, by: Agent
) -> None:
    merged_into = value(db, "SELECT merged_into FROM cards WHERE id = ?", card_id)
    totals = vars(card_totals(db, card_id))
    outbox.add(
        CardEvent(event=event, card_id=card_id, by=by, merged_into=merged_into, **totals), time
    )


def announce_news(
    outbox: Outbox, card: Card, news: News, pixels: Pixels, manifest: Manifest, time: datetime
) -> None:
    announce_catches(outbox, card, news.new, news.revisions, time)
    boxes = card.photo_boxes()
    for row in [*news.added, *(row for row, old in news.revisions if old.label)]:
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
    outbox: Outbox, card: Card, new: Indices, revisions: list[Revision], time: datetime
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


def catch_fields(card: Card, row: int, boxes: Boxes) -> dict[str, Any]:
    insect = Insect.of(boxes[row], card.names[row])
    return {"catch_id": card.ids[row], "length_mm": card.lengths_mm[row], **vars(insect)}
