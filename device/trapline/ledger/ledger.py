"""Record each frame together with its catches and its messages."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import compress
from typing import Protocol

import numpy as np
from sqlite_utils import Database

from trapline import clock
from trapline.arrays import Pixels
from trapline.cameras import Frame
from trapline.config import TrapConfig
from trapline.ledger.admission import Admission
from trapline.ledger.alerts import Alerts
from trapline.ledger.announce import announce_news, counts_message
from trapline.ledger.changes import CardChanges
from trapline.ledger.corrections import Corrections
from trapline.ledger.crops import choose_crops, keep_crops
from trapline.ledger.passers import withdraw
from trapline.ledger.requests import answer_requests
from trapline.ledger.teaching import Teaching
from trapline.messages import conditions
from trapline.messages.kinds import Counts
from trapline.store import frames
from trapline.store.cards import current_card, recent_cards
from trapline.store.outbox import Outbox
from trapline.store.sought import counted_labels
from trapline.store.species import add_model
from trapline.store.tracked import load_card, load_scan, save_card, save_scan
from trapline.tracking import follow
from trapline.tracking.card import TrackedCard
from trapline.tracking.recogniser import CardRecogniser, Recognition
from trapline.vision.length import body_length_px
from trapline.vision.model import Model
from trapline.vision.photo import Photo
from trapline.vision.quality import judge_view
from trapline.vision.results import Insect
from trapline.vision.teaching.lessons import Lessons

# Within this time, no insect is eaten, and a decision can wait for one more frame.
_SOON = timedelta(minutes=90)


class Rules(Protocol):
    """What raises alerts from the records, in the transaction that changes them."""

    def check_settings(self, labels: list[str]) -> None: ...

    def check(self, corrected: bool = False) -> None: ...


class Ledger:
    """Counts frames into the store. Give it a model with `use` before the first."""

    def __init__(self, db: Database, outbox: Outbox, config: TrapConfig, rules: Rules) -> None:
        self._db, self._outbox, self._config = db, outbox, config
        self._changes, self._admission = CardChanges(db, outbox), Admission(db)
        self._alerts, self._rules = Alerts(db, outbox), rules
        self._teaching = Teaching(db, outbox)
        # The current card, or None if it must be read from the store.
        self._card: TrackedCard | None = None
        # Whether the time of the last frame recorded could be believed.
        self.was_trusted = False
        self._scan: Pixels | None = None

    def use(self, model: Model) -> None:
        camera, card = self._config.camera, self._config.card
        self.model = model
        self._recogniser = CardRecogniser(model, camera.roi, card.full_scan_every, card.size_mm)
        add_model(self._db, model.manifest)
        with self._db.atomic():
            Corrections(self._db, self._outbox).respell()
            self._teaching.use(model.bundle)
        self._card = None
        self._rules.check_settings([*dict.fromkeys(self._labels() + model.manifest.counted_labels)])
        if last_scan := load_scan(self._db, model.manifest.model_id):
            self._recogniser.scanner.resume(**last_scan)

    def adopt(self, lessons: Lessons) -> None:
        """Name catches by new lessons from now on. Call this inside a transaction."""
        self._card = None
        self._teaching.adopt(lessons, self.model.manifest.labels)
        self._rules.check_settings(self._labels())
        self._rules.check(corrected=True)

    def read(self, frame: Frame) -> Photo:
        """Decode a frame, at half size if the model and the card allow it."""
        # Taught species were learned from crops at full size.
        may_halve = self.model.manifest.half_size_photos and not self._teaching.has_lessons
        if frame.read_reduced is None:
            return Photo.of(frame.read())
        self._load_current_card()
        half_will_do = partial(self._recogniser.half_will_do, self._card)
        return frame.read_reduced(lambda size: may_halve and half_will_do(size))

    def record(self, frame: Frame, digest: str, picture: Photo | Pixels) -> Counts:
        card_id = self._load_current_card()
        self.was_trusted = self._admission.is_trusted(frame)
        try:
            sight = self._see(frame, digest, Photo.of(picture))
            with self._db.atomic():
                with self._outbox.following_from(frame.time, self.was_trusted):
                    counts = self._commit(frame, digest, sight, card_id)
                # These are about the trap, so they go by its own clock.
                if counts.quality == "ok":
                    self._alerts.set(conditions.STORE_REPLACED, None)
                self._alerts.set(conditions.TRAP_FAILED, None)
                self._scan = sight.maps.scan if counts.quality == "ok" else None
                return counts
        except BaseException:
            self._card = None
            raise

    def take_sight(self) -> tuple[TrackedCard, Pixels] | None:
        """Hand over the card and the scan of the frame just recorded, if that was usable."""
        scan, self._scan = self._scan, None
        return (self._card, scan) if self._card and scan is not None else None

    def skip(self, frame: Frame, cause: str, for_good: bool) -> None:
        """Tell subscribers of a photo that gave no frame."""
        is_trusted = self._admission.is_trusted(frame)
        with self._db.atomic(), self._outbox.following_from(frame.time, is_trusted):
            self._alerts.set(conditions.PHOTO_SKIPPED, f"{frame.name}: {cause}")
            if for_good:
                frames.mark_done(self._db, frame.version, cause)

    def declare_card(self) -> str:
        self._card = None
        answer = self._changes.declare_new()
        self._rules.check()
        return answer

    def answer_requests(self) -> bool:
        """Do what people have asked for, and return whether there was anything."""
        if any_came := answer_requests(self._db, self._outbox, self._config.state):
            self._card = None
            self._rules.check(corrected=True)
        return any_came

    def places(self) -> dict[str, list[float]]:
        """Return the box of each catch on the card, in the last usable photo."""
        if (card := self._card) is None:
            return {}
        boxes = card.photo_boxes()[card.on_card].tolist()
        return dict(zip(compress(card.ids, card.on_card.tolist()), boxes, strict=True))

    def on_card(self) -> dict[str, Insect]:
        """Return the catches on the card by ID, as they lie in the last usable photo."""
        if (card := self._card) is None:
            return {}
        boxes, rows = card.photo_boxes(), np.flatnonzero(card.on_card)
        return {card.ids[row]: Insect.of(boxes[row], card.names[row]) for row in rows}

    def _load_current_card(self) -> str | None:
        """Have the current card at hand, and return its ID."""
        card_id = current.id if (current := current_card(self._db)) else None
        if card_id and self._card is None:
            self._card = load_card(self._db, card_id)
        return card_id

    def _labels(self) -> list[str]:
        """Return the labels that the trap can give now: the model's, and those it was taught."""
        return list(dict.fromkeys([*self.model.manifest.labels, *counted_labels(self._db)]))

    def _see(self, frame: Frame, digest: str, photo: Photo) -> Recognition:
        maps, view = self._recogniser.frame(photo, self._card)
        is_card = bool(view and view.is_unchanged)
        if (quality := judge_view(maps.scan, maps.framing, self.model.manifest, is_card)) != "ok":
            return Recognition(maps, quality)
        if frames.is_frozen(self._db, digest, maps.fingerprint):
            return Recognition(maps, "frozen")
        if self._card and view:
            is_soon = _follows_soon(frame, frames.last_frames(self._db, 1)[0])
            if sight := self._recogniser.see(self._card, view, self._earlier_cards(), is_soon):
                return sight
            # A new card is framed for itself, as `trapline count` would frame it.
            maps, _ = self._recogniser.frame(maps.photo, None)
        return self._recogniser.see_unknown(maps)

    def _earlier_cards(self) -> Iterator[TrackedCard]:
        yield from filter(None, (load_card(self._db, one) for one in recent_cards(self._db)))

    def _commit(self, frame: Frame, digest: str, sight: Recognition, card_id: str | None) -> Counts:
        maps, usable = sight.maps, sight.quality == "ok"
        is_soon = _follows_soon(frame, frames.last_usable(self._db))
        if usable:
            card_id = self._card_shown(sight, card_id, frame.time)
        row = frames.add_frame(
            self._db,
            name=frame.name,
            time=clock.rfc3339(frame.time),
            clock_trusted=self._outbox.clock_trusted,
            live=frame.version is None,
            card_id=card_id,
            model_id=self.model.manifest.model_id,
            digest=digest,
            picture=maps.fingerprint,
            quality=sight.quality,
            width=maps.photo.size[0],
            height=maps.photo.size[1],
            coverage=maps.coverage if usable else None,
        )
        new_ids = []
        if usable and card_id:
            frames.distrust_before_leap(self._db, row)
            new_ids = self._count(sight, card_id, row.id, frame.time, is_soon)
        elif self._card and sight.quality == "unrecognised":
            save_card(self._db, self._card, row.id)
        save_scan(self._db, row.model_id, self._recogniser.scanner.state())
        counts = counts_message(self._db, row, self._labels(), new_ids)
        self._outbox.add(counts, frame.time)
        if usable:
            detail = f"{maps.coverage:.0%} of the card is covered; change it"
            self._alerts.gauge(
                conditions.CARD_FULL, maps.coverage, self._config.card.warn_coverage, detail
            )
        self._alerts.set(conditions.PHOTO_SKIPPED, None)
        self._rules.check()
        frames.mark_done(self._db, frame.version, counts.quality)
        return counts

    def _card_shown(self, sight: Recognition, card_id: str | None, time: datetime) -> str:
        if sight.card is None:
            return card_id if card_id and not self._card else self._changes.open(time, "trap")
        if self._card and sight.card is not self._card:
            self._changes.reopen(sight.card.id, time, "trap")
        return sight.card.id

    def _count(
        self,
        sight: Recognition,
        card_id: str,
        frame_id: int,
        time: datetime,
        is_soon: bool,
    ) -> list[str]:
        """Record what a usable frame shows, and return the IDs of its arrivals."""
        assert sight.sightings
        if (card := sight.card) and sight.view:
            news = follow.track(card, self.model, sight.view, sight.sightings, is_soon)
        else:
            was_bare = bool(self._card and self._card.has_seemed_bare)
            card, news = follow.begin(card_id, self.model, sight.maps, sight.sightings, was_bare)
        card.zoom = self._recogniser.next_zoom(sight.maps, sight.sightings)
        if conditions.STORE_REPLACED in self._alerts.details():
            # The lost store has reported these.
            news = replace(news, new=news.new[:0])
            card.candidates = [one._replace(was_unseen=True) for one in card.candidates]
        pictured, photo = choose_crops(card, news, sight.maps.photo, sight.sightings)
        mm_per_px = None
        if (size_mm := self._config.card.size_mm) and pictured:
            boxes, mm_per_px = photo.in_pixels(card.photo_boxes()), card.mm_per_photo_px(size_mm)
            for row in news.added:
                length_px = body_length_px(photo.pixels, boxes[row]) * photo.shrink
                card.lengths_mm[row] = round(length_px * mm_per_px, 1)
        save_card(self._db, card, frame_id, news.new, news.ages)
        keep_crops(self._db, card, pictured, photo, mm_per_px)
        news = self._teaching.name_news(card, news)
        if sight.card is None:
            self._changes.first_seen(card_id, time)
        announce_news(self._db, self._outbox, card, news, photo, self.model.manifest, time)
        withdraw(self._db, self._outbox, card, news.passers, time)
        self._card = load_card(self._db, card_id) if news.passers else card
        return [card.ids[row] for row in news.new]


def _follows_soon(frame: Frame, earlier: frames.FrameRow | None) -> bool:
    return bool(earlier and frame.is_dated and abs(frame.time - clock.parse(earlier.time)) <= _SOON)
