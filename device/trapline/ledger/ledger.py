"""Record each frame together with its catches and its messages."""

import base64
import json
import uuid
from datetime import datetime

import numpy as np
from sqlite_utils import Database

from trapline import clock
from trapline.arrays import Pixels
from trapline.bundle import Manifest
from trapline.cameras import Frame
from trapline.ledger.alerts import PHOTO_SKIPPED, Alerts
from trapline.ledger.totals import card_totals
from trapline.mqtt.messages import Abstained, AbstentionTotals, CardChange, CardEvent, Counts
from trapline.mqtt.outbox import Outbox
from trapline.vision.crop import crop
from trapline.vision.photo import encode_jpeg
from trapline.vision.results import Insect, PhotoCount

THUMBNAIL_PX = 96
_THUMBNAIL_MARGIN = 1.5


class Ledger:
    """Insects are not matched between frames, so each usable frame is a card of its own."""

    def __init__(self, db: Database, outbox: Outbox, manifest: Manifest) -> None:
        self._db, self._outbox, self._manifest = db, outbox, manifest
        self._model_id = manifest.model_id
        self.alerts = Alerts(db, outbox)
        db.execute(
            "INSERT OR IGNORE INTO models VALUES (?, ?)",
            [self._model_id, json.dumps(manifest.labels)],
        )

    def is_done(self, version: str) -> bool:
        return self._value("SELECT 1 FROM files WHERE version = ?", version) is not None

    def name_of_copy(self, digest: str, time: datetime) -> str | None:
        """The name under which the very same photo was recorded, if it was.

        A blind camera takes identical photos, and each of those is news.
        """
        return self._value(
            "SELECT name FROM frames WHERE digest = ? AND (quality = 'ok' OR time = ?)",
            digest,
            clock.rfc3339(time),
        )

    def last_time(self) -> datetime | None:
        """A frame from a wrong clock does not count, or it could shut out all later ones."""
        time = self._value(
            "SELECT max(time) FROM frames WHERE clock_trusted AND time <= ?",
            clock.rfc3339(clock.now()),
        )
        return clock.parse(time) if time else None

    def record(self, frame: Frame, digest: str, pixels: Pixels, result: PhotoCount) -> None:
        with self._db.atomic():
            card_id = self._value(
                "SELECT id FROM cards WHERE closed IS NULL ORDER BY number DESC LIMIT 1"
            )
            usable = result.quality == "ok"
            if usable:
                card_id = self._change_card(card_id, frame.time)
            frame_id = self._add_frame(frame, digest, card_id, result)
            if card_id and usable:
                catch_ids = self._add_catches(card_id, frame_id, result.insects)
                self._announce_card("opened", card_id, frame.time)
                for catch_id, insect in zip(catch_ids, result.insects, strict=True):
                    self._announce_abstention(catch_id, card_id, insect, pixels, frame.time)
            self._outbox.add(self._counts(card_id, frame_id, frame, result), frame.time)
            self.alerts.set(PHOTO_SKIPPED, None)
            self.mark_done(frame, result.quality)

    def skip(self, frame: Frame, cause: str, for_good: bool) -> None:
        """Tell subscribers of a photo that gave no frame."""
        with self._db.atomic():
            self.alerts.set(PHOTO_SKIPPED, f"{frame.name}: {cause}")
            if for_good:
                self.mark_done(frame, cause)

    def mark_done(self, frame: Frame, outcome: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", [frame.version, outcome])

    def _value(self, query: str, *values: object) -> str | None:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def _change_card(self, old_id: str | None, time: datetime) -> str:
        stamp, new_id = clock.rfc3339(time), uuid.uuid4().hex[:12]
        if old_id:
            self._db.execute(
                "UPDATE cards SET closed = max(opened, ?) WHERE id = ?", [stamp, old_id]
            )
            self._announce_card("closed", old_id, time)
        self._db.execute("INSERT INTO cards (id, opened) VALUES (?, ?)", [new_id, stamp])
        return new_id

    def _add_frame(self, frame: Frame, digest: str, card_id: str | None, result: PhotoCount) -> int:
        row = {
            "card_id": card_id,
            "model_id": self._model_id,
            "name": frame.name,
            "digest": digest,
            "time": clock.rfc3339(frame.time),
            "clock_trusted": clock.is_plausible(frame.time),
            "quality": result.quality,
            "width": result.width,
            "height": result.height,
        }
        frame_id = self._db.table("frames").insert(row).last_rowid
        assert frame_id is not None
        return frame_id

    def _add_catches(self, card_id: str, frame_id: int, insects: list[Insect]) -> list[str]:
        ids = [f"{card_id}-{number}" for number in range(1, len(insects) + 1)]
        self._db.table("catches").insert_all(
            {
                "id": catch_id,
                "card_id": card_id,
                "first_frame_id": frame_id,
                "already_there": True,
                "on_card": True,
                "label": insect.label,
                "abstention": insect.abstention,
                "taxon": insect.taxon,
                "confidence": insect.confidence,
                "energy": insect.energy,
                **dict(zip(("xmin", "ymin", "xmax", "ymax"), insect.box, strict=True)),
            }
            for catch_id, insect in zip(ids, insects, strict=True)
        )
        return ids

    def _counts(
        self, card_id: str | None, frame_id: int, frame: Frame, result: PhotoCount
    ) -> Counts:
        new = on_card = total = None
        if card_id:
            total = card_totals(self._db, card_id)
        if card_id and result.quality == "ok":
            on_card = card_totals(self._db, card_id, "on_card")
            new = card_totals(
                self._db, card_id, "first_frame_id = ? AND NOT already_there", frame_id
            )
        return Counts(
            card_id=card_id,
            model=self._model_id,
            image=frame.name,
            quality=result.quality,
            new=new.counts if new else None,
            on_card=on_card.counts if on_card else None,
            card_total=total.counts if total else None,
            abstentions=AbstentionTotals(
                new=new.abstentions if new else None,
                on_card=on_card.abstentions if on_card else None,
                card_total=total.abstentions if total else None,
            ),
        )

    def _announce_card(self, event: CardChange, card_id: str, time: datetime) -> None:
        totals = card_totals(self._db, card_id)
        self._outbox.add(CardEvent(event=event, card_id=card_id, **vars(totals)), time)

    def _announce_abstention(
        self, catch_id: str, card_id: str, insect: Insect, pixels: Pixels, time: datetime
    ) -> None:
        if insect.abstention is None:
            return
        thumbnail = crop(pixels, np.array(insect.box), THUMBNAIL_PX, _THUMBNAIL_MARGIN)
        message = Abstained(
            catch_id=catch_id,
            card_id=card_id,
            reason=insect.abstention,
            energy=insect.energy,
            threshold=self._manifest.classifier.energy_threshold,
            taxon=insect.taxon,
            box=insect.box,
            jpeg=base64.b64encode(encode_jpeg(thumbnail, quality=80)).decode(),
        )
        self._outbox.add(message, time)
