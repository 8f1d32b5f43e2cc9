"""Record each frame together with its catches and its messages."""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Pixels
from trapline.cameras import Frame
from trapline.config import TrapConfig
from trapline.ledger import alerts, tracking
from trapline.ledger.announce import announce_news, counts_message
from trapline.ledger.card import Card, load_card
from trapline.ledger.changes import CardChanges
from trapline.ledger.corrections import Corrections
from trapline.ledger.crops import keep_crops
from trapline.ledger.frames import FrameLog
from trapline.ledger.lookout import Lookout
from trapline.ledger.requests import answer_requests
from trapline.ledger.species import learn_species
from trapline.ledger.store import value
from trapline.ledger.watch import Sight, Watch
from trapline.model import Model
from trapline.mqtt.messages import Counts
from trapline.mqtt.outbox import Outbox
from trapline.packing import pack, unpack
from trapline.vision.crop import region
from trapline.vision.length import body_length_px
from trapline.vision.look import Look
from trapline.vision.quality import judge
from trapline.vision.results import Insect, Quality


class Ledger:
    """Give it a model with `use` before its first frame."""

    def __init__(self, db: Database, outbox: Outbox, config: TrapConfig) -> None:
        self._db, self._outbox, self._config = db, outbox, config
        self._changes, self._frames = CardChanges(db, outbox), FrameLog(db)
        self._alerts = alerts.Alerts(db, outbox)
        self._lookout = Lookout(db, self._alerts, config)
        # The current card, or None if it must be read from the store.
        self._card: Card | None = None

    def use(self, model: Model) -> None:
        self.model, self._watch = model, Watch(model, self._config.card.full_scan_every)
        self._db.execute(
            "INSERT OR IGNORE INTO models VALUES (?, ?)",
            [model.manifest.model_id, json.dumps(model.manifest.labels)],
        )
        learn_species(self._db, model.manifest.species)
        with self._db.atomic():
            Corrections(self._db, self._outbox).respell()
        self._card = None
        self._lookout.mind_settings(model.manifest.labels)
        query = "SELECT scan FROM last_scan WHERE model_id = ?"
        if last_scan := value(self._db, query, model.manifest.model_id):
            self._watch.scanner.resume(**unpack(last_scan))

    def record(self, frame: Frame, digest: str, pixels: Pixels) -> Counts:
        part, corner = region(pixels, self._config.camera.roi)
        look = replace(self.model.look(part), corner=corner)
        card_id = self._changes.current()
        if card_id and self._card is None:
            self._card = load_card(self._db, card_id)
        sight = self._see(look, digest)
        try:
            with self._db.atomic():
                with self._outbox.following_from(frame.time, self._frames.is_trusted(frame)):
                    counts = self._commit(frame, digest, pixels, look, sight, card_id)
                # These are about the trap, so they go by its own clock.
                if counts.quality == "ok":
                    self._alerts.set(alerts.STORE_REPLACED, None)
                self._alerts.set(alerts.TRAP_FAILED, None)
                return counts
        except BaseException:
            self._card = None
            raise

    def skip(self, frame: Frame, cause: str, for_good: bool) -> None:
        """Tell subscribers of a photo that gave no frame."""
        is_trusted = self._frames.is_trusted(frame)
        with self._db.atomic(), self._outbox.following_from(frame.time, is_trusted):
            self._alerts.set(alerts.PHOTO_SKIPPED, f"{frame.name}: {cause}")
            if for_good:
                self._frames.mark_done(frame, cause)

    def declare_card(self) -> str:
        self._card = None
        answer = self._changes.declare_new()
        self._lookout.look()
        return answer

    def answer_requests(self) -> bool:
        """Returns whether there were any."""
        if any_came := answer_requests(self._db, self._outbox, self._config.state):
            self._card = None
            self._lookout.look(corrected=True)
        return any_came

    def places(self) -> dict[str, list[float]]:
        """The box of each catch on the card, in the last usable photo."""
        if (card := self._card) is None:
            return {}
        boxes = card.photo_boxes().tolist()
        return {card.ids[row]: boxes[row] for row in np.flatnonzero(card.on_card).tolist()}

    def on_card(self) -> dict[str, Insect]:
        """The catches on the card by ID, as they lie in the last usable photo."""
        if (card := self._card) is None:
            return {}
        boxes, rows = card.photo_boxes(), np.flatnonzero(card.on_card)
        return {card.ids[row]: Insect.of(boxes[row], card.names[row]) for row in rows}

    def _see(self, look: Look, digest: str) -> Sight | Quality:
        if (quality := judge(look.scan, 2 * look.scale)) != "ok":
            return quality
        if self._frames.is_frozen(digest, look.fingerprint):
            return "frozen"
        return self._watch.see(look, self._card, self._earlier_cards())

    def _earlier_cards(self) -> Iterator[Card]:
        yield from filter(None, (load_card(self._db, one) for one in self._changes.recent()))

    def _commit(
        self,
        frame: Frame,
        digest: str,
        pixels: Pixels,
        look: Look,
        sight: Sight | Quality,
        card_id: str | None,
    ) -> Counts:
        usable = isinstance(sight, Sight)
        if isinstance(sight, Sight):
            card_id = self._card_shown(sight, card_id, frame.time)
        frame_id = self._frames.add(
            frame,
            self._outbox.clock_trusted,
            card_id=card_id,
            model_id=self.model.manifest.model_id,
            digest=digest,
            picture=look.fingerprint,
            quality="ok" if isinstance(sight, Sight) else sight,
            width=pixels.shape[1],
            height=pixels.shape[0],
            coverage=look.coverage if usable else None,
        )
        if isinstance(sight, Sight) and card_id:
            self._frames.distrust_before_leap(card_id, frame_id)
            self._count(sight, look, pixels, card_id, frame_id, frame.time)
        self._db.execute(
            "INSERT OR REPLACE INTO last_scan VALUES (1, ?, ?)",
            [self.model.manifest.model_id, pack(**self._watch.scanner.state())],
        )
        counts = counts_message(self._db, frame_id, self.model.manifest.labels)
        self._outbox.add(counts, frame.time)
        if usable:
            detail = f"{look.coverage:.0%} of the card is covered; change it"
            self._alerts.gauge(
                alerts.CARD_FULL, look.coverage, self._config.card.warn_coverage, detail
            )
        self._alerts.set(alerts.PHOTO_SKIPPED, None)
        self._lookout.look()
        self._frames.mark_done(frame, counts.quality)
        return counts

    def _card_shown(self, sight: Sight, card_id: str | None, time: datetime) -> str:
        if sight.card is None:
            return card_id if card_id and not self._card else self._changes.open(time, "trap")
        if self._card and sight.card is not self._card:
            if sight.unmasked:
                self._frames.mark_blocked(self._card.id)
            self._changes.reopen(sight.card.id, time, "trap", merge=sight.unmasked)
        return sight.card.id

    def _count(
        self, sight: Sight, look: Look, pixels: Pixels, card_id: str, frame_id: int, time: datetime
    ) -> None:
        if sight.card and sight.view:
            card = sight.card
            news = tracking.track(card, self.model, sight.view, sight.sightings)
        else:
            card, news = tracking.begin(card_id, self.model, look, sight.sightings)
        if self._alerts.is_raised(alerts.STORE_REPLACED):
            # The lost store has reported these.
            news = replace(news, new=news.new[:0])
            for candidate in card.candidates:
                candidate.already_there = True
        if (size_mm := self._config.card.size_mm) and len(news.added):
            boxes, mm_per_px = card.photo_boxes(), card.mm_per_photo_px(size_mm)
            for row in news.added:
                card.lengths_mm[row] = round(body_length_px(pixels, boxes[row]) * mm_per_px, 1)
        self._card = card
        card.save(self._db, frame_id, news.new)
        keep_crops(self._db, card, news, pixels)
        if sight.card is None:
            self._changes.first_seen(card_id, time)
        announce_news(self._outbox, card, news, pixels, self.model.manifest, time)
