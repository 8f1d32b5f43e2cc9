"""Play frames to a real ledger, and compare its catches with a time-lapse's truth."""

import json
from contextlib import contextmanager
from datetime import datetime, timezone

import numpy as np

from trapline.alerts.rules import AlertRules
from trapline.cameras.simulated import frame_of
from trapline.config import TrapConfig
from trapline.ledger.alerts import Alerts
from trapline.ledger.ledger import Ledger
from trapline.reports.report import build_report
from trapline.simulator.timelapse import INTERVAL, Shot
from trapline.store.database import open_store, set_fact
from trapline.store.outbox import Outbox
from trapline.vision.boxes import contains

START = datetime(2026, 6, 1, tzinfo=timezone.utc)


class Replay:
    def __init__(self, db, model, config):
        self.db, self.model, self._config = db, model, config
        set_fact(db, "trap_id", "test")
        self.outbox = Outbox(db, "test")
        self.frames = 0
        # Catch ID to insect, as of the last usable frame.
        self.on_card = {}
        # Catch ID to its first frame's number and box, and the true insect there or None.
        self.first_seen, self.owner = {}, {}
        # Each true insect's first usable frame, counted from 1, or 0 if that was the card's first.
        self.first_shown = {}
        self.restart()

    def restart(self):
        rules = AlertRules(self.db, Alerts(self.db, self.outbox), self._config)
        self.ledger = Ledger(self.db, self.outbox, self._config, rules)
        self.ledger.use(self.model)

    def rescan(self):
        self.db.execute("DELETE FROM last_scan")
        self.restart()

    def show(self, pixels, steps=1):
        """Take a photo, this many intervals after the last."""
        self.frames += steps - 1
        return self.take(Shot(START + self.frames * INTERVAL, pixels, 0, [], []))

    def take(self, shot):
        frame = frame_of(shot)
        counts = self.ledger.record(frame, frame.digest(), shot.pixels)
        if counts.quality == "ok":
            self.on_card = self.ledger.on_card()
            for one in shot.insects:
                self.first_shown.setdefault(
                    (shot.card, one.number), self.frames and self.frames + 1
                )
            for catch_id, insect in self.on_card.items():
                if catch_id not in self.owner:
                    self.first_seen[catch_id] = self.frames, insect.box
                    self.owner[catch_id] = self._true_insect(shot, np.array(insect.box))
        self.frames += 1
        return counts

    def _true_insect(self, shot, box):
        """The one under a box; of several, one that has no catch yet."""
        middle, claimed = (box[:2] + box[2:]) / 2, set(self.owner.values())
        near = [
            ((shot.card, one.number) in claimed, away, (shot.card, one.number))
            for one in shot.insects
            if (away := np.hypot(one.x - middle[0], one.y - middle[1])) < 0.35 * one.length_px
            or contains(box, np.array([one.x, one.y]))
        ]
        return min(near)[2] if near else None

    def cards(self):
        return build_report(self.db).cards

    def messages(self, topic):
        rows = self.outbox.everything()
        return [json.loads(row.payload) for row in rows if row.topic.endswith(f"/{topic}")]


@contextmanager
def replay(state, model, roi=(0, 0, 1, 1), alerts=None, **card):
    with open_store(state) as db:
        config = TrapConfig(state=state, camera={"roi": roi}, card=card, alerts=alerts or {})
        yield Replay(db, model, config)


def total(counts, which):
    """Named and abstained together, of `new`, `on_card` or `card_total`."""
    return sum(getattr(counts, which).values()) + getattr(counts.abstentions, which)
