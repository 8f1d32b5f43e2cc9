"""A trap without a camera: its messages, from the real models, and what they must add up to."""

import base64
import json
import random
from collections import Counter, defaultdict
from datetime import timedelta, timezone
from functools import cache

import numpy as np

from trapline.messages import kinds as sent
from trapline.messages.envelope import payload_of, topic_of
from trapline.vision.photo import encode_jpeg
from trapline.vision.results import DEBRIS
from trapline_fleet.intake.reading import Delivery

LABELS = ("whitefly", "macrolophus", "nesidiocoris")
ROLES = {"whitefly": "pest", "macrolophus": "beneficial", "nesidiocoris": "pest"}


@cache
def thumbnail():
    """As large as a real one."""
    noise = np.random.default_rng(0).integers(-12, 12, (96, 96, 1))
    return encode_jpeg((noise + np.array([30, 200, 230])).astype(np.uint8), quality=80)


class SimulatedTrap:
    def __init__(self, trap_id, start, seed=0, labels=LABELS, zone=None, site=None):
        self.id, self.time, self.labels = trap_id, start, labels
        self.zone, self.site = zone, site
        self.random = random.Random(f"{trap_id} {seed}")
        self.clock_trusted = True
        self.deliveries = []
        # ID to card, day (None if it was already there) and label (None if it has no name).
        self.catches = {}
        self.cards, self.card = {}, None
        self.new_store()

    def new_store(self):
        self.store_id, self.seq = f"{self.random.getrandbits(144):036x}", 0

    def send(self, message):
        self.seq += message.durable
        seq = self.seq if message.durable else None
        payload = payload_of(message, self.id, self.store_id, self.time, self.clock_trusted, seq)
        self.deliveries.append(Delivery(topic_of(self.id, message.topic), payload.encode()))
        return self.deliveries[-1]

    def status(self, text):
        self.deliveries.append(Delivery(topic_of(self.id, "status"), text.encode()))

    def health(self, **fields):
        fields = {"last_seq": self.seq, "outbox_depth": 0, "camera": "ok", "roles": ROLES, **fields}
        health = sent.Health(
            **{"disk_free_mb": 9000, "temperature_c": 41.0, "versions": {"trapline": "simulated"}},
            site=sent.Site(name=self.site),
            timezone=self.zone and self.zone.key,
            **fields,
        )
        return self.send(health)

    def alert(self, condition, detail):
        state = "raised" if detail else "cleared"
        return self.send(sent.Alert(condition=condition, state=state, detail=detail))

    def open_card(self, already_there=()):
        if self.card:
            self._announce("closed")
        self.card = self._new_id()
        self.cards[self.card] = Counter()
        ids = [self._add(label, None) for label in already_there]
        self._announce("opened")
        self._show_unnamed(ids)
        self._counts("ok", ())

    def reopen(self, card_id, was_obstacle=False):
        if was_obstacle:
            self.catches = {k: one for k, one in self.catches.items() if one[0] != self.card}
        self._announce("closed", card_id if was_obstacle else None)
        if was_obstacle:
            del self.cards[self.card]
        self.card = card_id
        self._announce("reopened")
        self._counts("ok", ())

    def frame(self, new=(), quality="ok", minutes=10):
        self.time += timedelta(minutes=minutes)
        local = self.time.astimezone(self.zone or timezone.utc)
        day = local.date().isoformat() if self.clock_trusted else "unknown"
        ids = [self._add(label, day) for label in new]
        for start in range(0, len(ids), 50):
            rows = [sent.Catch(**self._fields(one)) for one in ids[start:][:50]]
            self.send(sent.Catches(card_id=self.card, catches=rows))
        self._show_unnamed(ids)
        self._counts(quality, new)
        return ids

    def revise(self, catch_id, label):
        """The model revises only on the open card, and a person on any."""
        card_id, day, old = self.catches[catch_id]
        self.catches[catch_id] = card_id, day, label
        self.cards[card_id].update({old: -1})
        self.cards[card_id].update({label: 1})
        by_model = card_id == self.card and DEBRIS not in (old, label)
        row = sent.Revised(
            old_label=old,
            old_abstention=None if old else "unfamiliar",
            by="model" if by_model else "person",
            dismissed=label == DEBRIS,
            **self._fields(catch_id),
        )
        total = None if by_model else sent.CardTotals(**self._totals(card_id))
        self.send(sent.Catches(card_id=card_id, revisions=[row], card_total=total))
        if by_model:
            self.frame()

    def live(self, frames, arrivals=0.4, minutes=10):
        """Everything that can befall a trap, at random."""
        chance = self.random.random
        if not self.card:
            self.open_card([self.labels[0], None])
        for _ in range(frames):
            if chance() < 0.05:
                self.frame(quality="dark", minutes=minutes)
                continue
            number = self.random.randint(1, 3) if chance() < arrivals else 0
            self.frame(self.random.choices([*self.labels * 3, None], k=number), minutes=minutes)
            if chance() < 0.04:
                catch_id = self.random.choice(list(self.catches))
                self.revise(catch_id, self.random.choice([*self.labels, None, DEBRIS]))
            if (before := self.card) and chance() < 0.012:
                self.open_card()
                self.frame([self.labels[0]])
                if (fate := chance()) < 0.6:
                    self.reopen(before, was_obstacle=fate < 0.3)
            elif chance() < 0.002:
                # As when it is restored from a copy: the same card goes on, under new numbers.
                self.time += timedelta(seconds=1)
                self.new_store()
        return self

    def true_days(self):
        days = defaultdict(Counter)
        for _, day, label in self.catches.values():
            if day and label != DEBRIS:
                days[day][label] += 1
        return dict(days)

    def true_cards(self):
        return {card_id: self._totals(card_id) for card_id in self.cards}

    def _new_id(self):
        return f"{self.random.getrandbits(48):012x}"

    def _add(self, label, day):
        self.catches[catch_id := self._new_id()] = self.card, day, label
        self.cards[self.card][label] += 1
        return catch_id

    def _fields(self, catch_id):
        label = self.catches[catch_id][2]
        return {
            **{"catch_id": catch_id, "label": label, "abstention": None if label else "unfamiliar"},
            **{"confidence": 0.97, "box": (1200, 840, 1260, 890), "taxon": None, "length_mm": None},
        }

    def _totals(self, card_id):
        caught = self.cards[card_id]
        return {"counts": {one: caught[one] for one in self.labels}, "abstentions": caught[None]}

    def _announce(self, event, merged_into=None):
        totals = {"counts": {}, "abstentions": 0} if merged_into else self._totals(self.card)
        self.send(
            sent.CardEvent(
                event=event, card_id=self.card, by="trap", merged_into=merged_into, **totals
            )
        )

    def _show_unnamed(self, ids):
        for catch_id in (one for one in ids if self.catches[one][2] is None):
            fields = {"reason": "unfamiliar", "energy": -1.0, "threshold": -5.7}
            jpeg = base64.b64encode(thumbnail()).decode()
            self.send(
                sent.Abstained(card_id=self.card, jpeg=jpeg, **fields, **self._fields(catch_id))
            )

    def _counts(self, quality, new):
        counts, abstentions = self._totals(self.card).values()
        seen = {
            "new": {label: new.count(label) for label in self.labels},
            "on_card": counts,
            "coverage": 0.05,
        }
        unnamed = {"new": new.count(None), "on_card": abstentions}
        if quality != "ok":
            seen, unnamed = dict.fromkeys(seen), dict.fromkeys(unnamed)
        self.send(
            sent.Counts(
                **{
                    "card_id": self.card,
                    "model": "simulated",
                    "image": f"{self.time:%Y%m%dT%H%M%SZ}",
                },
                **{"quality": quality, "card_total": counts, **seen},
                abstentions=sent.AbstentionTotals(card_total=abstentions, **unnamed),
            )
        )


def altered(delivery, **fields):
    return delivery._replace(payload=json.dumps(json.loads(delivery.payload) | fields).encode())
