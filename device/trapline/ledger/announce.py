"""Turn what happens on a card into messages."""

import base64
from datetime import datetime

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Boxes, Indices, Pixels
from trapline.ledger.card import Card
from trapline.ledger.names import Revision
from trapline.ledger.store import value
from trapline.ledger.totals import card_totals
from trapline.mqtt.messages import Abstained, Agent, CardChange, CardEvent, Catch, Catches, Revised
from trapline.mqtt.outbox import Outbox
from trapline.vision.crop import crop
from trapline.vision.photo import encode_jpeg
from trapline.vision.results import Insect

THUMBNAIL_PX = 96
_THUMBNAIL_MARGIN = 1.5
# With the longest labels, this many still fit in a message.
_ROWS_A_MESSAGE = 50


def announce_card(
    db: Database, outbox: Outbox, event: CardChange, card_id: str, time: datetime, by: Agent
) -> None:
    merged_into = value(db, "SELECT merged_into FROM cards WHERE id = ?", card_id)
    totals = vars(card_totals(db, card_id))
    outbox.add(
        CardEvent(event=event, card_id=card_id, by=by, merged_into=merged_into, **totals), time
    )


def announce_catches(
    outbox: Outbox,
    card: Card,
    boxes: Boxes,
    new: Indices,
    revisions: list[Revision],
    time: datetime,
) -> None:
    """`boxes` has every catch's box in the frame's photo."""
    catches = [
        Catch(catch_id=card.ids[row], **vars(Insect.of(boxes[row], card.names[row]))) for row in new
    ]
    revised = [
        Revised(
            catch_id=card.ids[row],
            old_label=old.label,
            old_abstention=old.abstention,
            **vars(Insect.of(boxes[row], card.names[row])),
        )
        for row, old in revisions
    ]
    for start in range(0, len(catches), _ROWS_A_MESSAGE):
        outbox.add(Catches(card_id=card.id, catches=catches[start:][:_ROWS_A_MESSAGE]), time)
    for start in range(0, len(revised), _ROWS_A_MESSAGE):
        outbox.add(Catches(card_id=card.id, revisions=revised[start:][:_ROWS_A_MESSAGE]), time)


def abstention(card: Card, row: int, box: Boxes, pixels: Pixels, threshold: float) -> Abstained:
    insect = Insect.of(box, card.names[row])
    assert insect.abstention
    thumbnail = crop(pixels, np.array(insect.box), THUMBNAIL_PX, _THUMBNAIL_MARGIN)
    return Abstained(
        catch_id=card.ids[row],
        card_id=card.id,
        reason=insect.abstention,
        energy=insect.energy,
        threshold=threshold,
        taxon=insect.taxon,
        box=insect.box,
        jpeg=base64.b64encode(encode_jpeg(thumbnail, quality=80)).decode(),
    )
