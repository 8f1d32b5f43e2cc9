"""Record each frame together with its catches and its messages."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Boxes, Pixels
from trapline.cameras import Frame
from trapline.config import CardConfig
from trapline.ledger import tracking
from trapline.ledger.alerts import CARD_FULL, PHOTO_SKIPPED, Alerts
from trapline.ledger.announce import abstention, announce_catches
from trapline.ledger.card import Card, load_card
from trapline.ledger.changes import CardChanges
from trapline.ledger.frames import FrameLog
from trapline.ledger.requests import answer_requests
from trapline.ledger.totals import Totals, card_totals
from trapline.ledger.watch import Sight, Watch
from trapline.model import Model
from trapline.mqtt.messages import AbstentionTotals, Counts
from trapline.mqtt.outbox import Outbox
from trapline.vision.look import Look
from trapline.vision.pose import move_boxes
from trapline.vision.quality import judge
from trapline.vision.results import Insect, Quality

# A shadow adds a little to what seems covered, so the alert clears only well under its level.
_ROOM_AGAIN = 0.75


class Ledger:
    def __init__(self, db: Database, outbox: Outbox, model: Model, config: CardConfig) -> None:
        self._db, self._outbox, self._model, self._config = db, outbox, model, config
        self._model_id = model.manifest.model_id
        self.labels = model.manifest.labels
        self._watch = Watch(model, config.full_scan_every)
        self._changes = CardChanges(db, outbox)
        self.frames, self.alerts = FrameLog(db), Alerts(db, outbox)
        # The current card, or None if it must be read from the store.
        self._card: Card | None = None
        db.execute(
            "INSERT OR IGNORE INTO models VALUES (?, ?)",
            [self._model_id, json.dumps(self.labels)],
        )

    def record(self, frame: Frame, digest: str, pixels: Pixels) -> Counts:
        look = self._model.look(pixels)
        card_id = self._changes.current()
        if card_id and self._card is None:
            self._card = load_card(self._db, card_id)
        sight = self._see(look, digest)
        quality: Quality = "ok" if isinstance(sight, Sight) else sight
        with self._transaction():
            if isinstance(sight, Sight):
                card_id = self._card_shown(sight, card_id, frame.time)
            frame_id = self.frames.add(
                frame,
                card_id=card_id,
                model_id=self._model_id,
                digest=digest,
                picture=look.fingerprint,
                quality=quality,
                width=pixels.shape[1],
                height=pixels.shape[0],
                coverage=look.coverage if quality == "ok" else None,
            )
            if isinstance(sight, Sight) and card_id:
                self._count(sight, look, card_id, frame_id, frame.time)
            counts = self._counts(card_id, frame_id, frame, quality, look)
            self._outbox.add(counts, frame.time)
            if counts.coverage is not None:
                self._warn_if_full(counts.coverage)
            self.alerts.set(PHOTO_SKIPPED, None)
            self.frames.mark_done(frame, quality)
        return counts

    def skip(self, frame: Frame, cause: str, for_good: bool) -> None:
        """Tell subscribers of a photo that gave no frame."""
        with self._db.atomic():
            self.alerts.set(PHOTO_SKIPPED, f"{frame.name}: {cause}")
            if for_good:
                self.frames.mark_done(frame, cause)

    def answer_requests(self, state: Path) -> None:
        if answer_requests(self._db, self._changes, state):
            self._card = None

    def on_card(self, width: int, height: int) -> dict[str, Insect]:
        """The catches on the card by ID, as they lie in the last usable photo, of that size."""
        if (card := self._card) is None:
            return {}
        boxes = self._boxes_in_photo(card, width, height)
        rows = np.flatnonzero(card.on_card)
        return {card.ids[row]: Insect.of(boxes[row], card.names[row]) for row in rows}

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._db.atomic():
                yield
        except BaseException:
            self._card = None
            raise

    def _see(self, look: Look, digest: str) -> Sight | Quality:
        quality = judge(look.scan, look.scan.shape[1] / look.pixels.shape[1])
        if quality != "ok":
            return quality
        if self.frames.is_frozen(digest, look.fingerprint):
            return "frozen"
        return self._watch.see(look, self._card, self._earlier_cards())

    def _earlier_cards(self) -> Iterator[Card]:
        yield from filter(None, (load_card(self._db, one) for one in self._changes.recent()))

    def _card_shown(self, sight: Sight, card_id: str | None, time: datetime) -> str:
        if sight.card is None:
            return card_id if card_id and not self._card else self._changes.open(time, "trap")
        if self._card and sight.card is not self._card:
            self._changes.reopen(sight.card.id, time, "trap", merge=not self._card.ids)
        return sight.card.id

    def _count(self, sight: Sight, look: Look, card_id: str, frame_id: int, time: datetime) -> None:
        if sight.card and sight.view:
            card, news = (
                sight.card,
                tracking.track(sight.card, self._model, sight.view, sight.sightings),
            )
        else:
            card, news = tracking.begin(card_id, self._model, look, sight.sightings)
        self._card = card
        card.save(self._db, frame_id, news.new)
        if sight.card is None:
            self._changes.first_seen(card_id, time)
        boxes = self._boxes_in_photo(card, *look.pixels.shape[1::-1])
        announce_catches(self._outbox, card, boxes, news.new, news.revisions, time)
        gate = self._model.manifest.classifier.energy_threshold
        for row in [*news.added, *(row for row, old in news.revisions if old.label)]:
            if card.names[row].abstention:
                self._outbox.add(abstention(card, row, boxes[row], look.pixels, gate), time)

    def _boxes_in_photo(self, card: Card, width: int, height: int) -> Boxes:
        boxes = move_boxes(card.boxes, card.pose) / self._model.map_scale(width, height)
        return boxes.clip(0, (width, height, width, height))

    def _warn_if_full(self, coverage: float) -> None:
        if coverage >= self._config.warn_coverage:
            self.alerts.set(CARD_FULL, f"{coverage:.0%} of the card is covered; change it soon")
        elif coverage < _ROOM_AGAIN * self._config.warn_coverage:
            self.alerts.set(CARD_FULL, None)

    def _counts(
        self, card_id: str | None, frame_id: int, frame: Frame, quality: Quality, look: Look
    ) -> Counts:
        totals: dict[str, Totals | None] = dict.fromkeys(("new", "on_card", "card_total"))
        if card_id and self._card:
            totals["card_total"] = card_totals(self._db, card_id)
        if card_id and quality == "ok":
            totals["on_card"] = card_totals(self._db, card_id, "on_card")
            arrived = "first_frame_id = ? AND NOT already_there"
            totals["new"] = card_totals(self._db, card_id, arrived, frame_id)
        return Counts(
            card_id=card_id,
            model=self._model_id,
            image=frame.name,
            quality=quality,
            coverage=look.coverage if quality == "ok" else None,
            **{name: one.counts if one else None for name, one in totals.items()},
            abstentions=AbstentionTotals(
                **{name: one.abstentions if one else None for name, one in totals.items()}
            ),
        )
