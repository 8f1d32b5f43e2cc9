"""Open, close and reopen cards. Call each inside a transaction."""

import uuid
from datetime import datetime, timedelta

import numpy as np
from sqlite_utils import Database

from trapline import clock
from trapline.errors import CardError
from trapline.ledger.announce import announce_card, announce_catches
from trapline.ledger.card import Card, load_card
from trapline.ledger.corrections import Corrections
from trapline.ledger.matching import in_place, nearby_among
from trapline.ledger.recognise import Pattern
from trapline.ledger.store import value
from trapline.ledger.verdict import MANY
from trapline.mqtt.messages import Agent
from trapline.mqtt.outbox import Outbox
from trapline.vision.pose import move_boxes

# This many closed cards are recognised if they come back.
REMEMBERED_CARDS = 3
_JUST_NOW = timedelta(hours=1)


class CardChanges:
    def __init__(self, db: Database, outbox: Outbox) -> None:
        self._db, self._outbox = db, outbox

    def current(self) -> str | None:
        return value(self._db, "SELECT id FROM cards WHERE closed IS NULL")

    def recent(self) -> list[str]:
        """The last cards closed, latest first."""
        rows = self._db.execute(
            "SELECT id FROM cards WHERE closed IS NOT NULL AND merged_into IS NULL "
            "AND state IS NOT NULL ORDER BY (SELECT max(id) FROM frames WHERE card_id = cards.id) "
            "DESC LIMIT ?",
            [REMEMBERED_CARDS],
        )
        return [card_id for (card_id,) in rows]

    def open(self, time: datetime, by: Agent) -> str:
        """Close the current card and begin another, which is announced once it has been seen."""
        old_id, new_id = self.current(), uuid.uuid4().hex[:12]
        if old_id:
            self._close(old_id, time, by)
        self._db.execute(
            "INSERT INTO cards (id, opened, opened_by, follows) VALUES (?, ?, ?, ?)",
            [new_id, clock.rfc3339(time), by, old_id],
        )
        kept = self.recent()
        self._db.execute(
            f"DELETE FROM memories WHERE card_id NOT IN ({','.join('?' * len(kept))})", kept
        )
        return new_id

    def first_seen(self, card_id: str, time: datetime) -> None:
        """A card that was declared may be shown by photos that were taken before that."""
        values = {"id": card_id, "time": clock.rfc3339(time)}
        self._db.execute("UPDATE cards SET opened = min(opened, :time) WHERE id = :id", values)
        self._db.execute(
            "UPDATE cards SET closed = max(opened, min(closed, :time)) "
            "WHERE id = (SELECT follows FROM cards WHERE id = :id)",
            values,
        )
        by = value(self._db, "SELECT opened_by FROM cards WHERE id = ?", card_id)
        announce_card(self._db, self._outbox, "opened", card_id, time, by)

    def reopen(self, card_id: str, time: datetime, by: Agent, merge: bool) -> None:
        """With `merge` the current card never was one, and hands its frames over."""
        current = self.current()
        assert current
        if merge:
            self._db.execute("UPDATE frames SET card_id = ? WHERE card_id = ?", [card_id, current])
            self._db.execute("UPDATE cards SET merged_into = ? WHERE id = ?", [card_id, current])
        self._close(current, time, by)
        self._db.execute("UPDATE cards SET closed = NULL, follows = NULL WHERE id = ?", [card_id])
        announce_card(self._db, self._outbox, "reopened", card_id, time, by)

    def declare_new(self, replaces: str | None = None) -> str:
        """`replaces` is the card that the person last saw, so a second tap changes nothing."""
        old_id = self.current()
        if value(self._db, "SELECT state FROM cards WHERE id = ?", old_id) is None:
            return "The next usable frame already starts a new card."
        noticed = self._db.execute(
            "UPDATE cards SET opened_by = 'person' "
            "WHERE id = ? AND opened_by = 'trap' AND follows IS NOT NULL AND opened > ?",
            [old_id, clock.rfc3339(clock.now() - _JUST_NOW)],
        )
        if noticed.rowcount:
            return (
                f"The trap has just noticed, and opened card {old_id}. For another, say so again."
            )
        if replaces not in (None, old_id):
            return f"Card {replaces} was closed already. The present card is {old_id}."
        self.open(clock.now(), "person")
        return f"Card {old_id} is closed. The next usable frame starts a new one."

    def undo(self, card_id: str | None = None) -> str:
        """Take the last change of card back, and keep what was caught since."""
        current = self.current()
        if card_id not in (None, current):
            raise CardError(f"card {card_id} is no longer the present one, so nothing was undone")
        old_id = value(self._db, "SELECT follows FROM cards WHERE id = ?", current)
        if current is None or old_id is None:
            raise CardError(
                "there is no change of card to undo; only the opening of the present card can be"
            )
        old, since = load_card(self._db, old_id), load_card(self._db, current)
        gained = self._hand_over(since, old) if old and since else 0
        self.reopen(old_id, clock.now(), "person", merge=True)
        return f"Card {old_id} is open again. Catches made since: {gained}."

    def _close(self, card_id: str, time: datetime, by: Agent) -> None:
        self._db.execute(
            "UPDATE cards SET closed = max(opened, ?) WHERE id = ?", [clock.rfc3339(time), card_id]
        )
        announce_card(self._db, self._outbox, "closed", card_id, time, by)

    def _hand_over(self, since: Card, old: Card) -> int:
        """Move the catches that the old card lacks onto it. The rest stay, as duplicates."""
        seen, pose = move_boxes(since.boxes, since.pose), old.pose_in(since.size)
        landmarks = old.boxes[old.landmarks()]
        pattern = Pattern(seen, since.size, float(np.prod(since.size)))
        found = pattern.find(landmarks, np.ones(len(landmarks), bool), pose)
        pose = pose if found is None else found
        known = move_boxes(old.boxes, pose)
        partner = in_place(known, seen)
        free, lost = np.setdiff1d(np.arange(len(seen)), partner), old.on_card & (partner < 0)
        partner[lost] = nearby_among(known[lost], seen, free)
        back = np.linalg.inv(pose)
        old.on_card = np.append(since.on_card, False)[partner]
        old.boxes[partner >= 0] = move_boxes(seen[partner[partner >= 0]], back)
        old.touch(np.arange(len(old.ids)))

        rows = np.setdiff1d(np.arange(len(seen)), partner)
        ids = [since.ids[row] for row in rows]
        added = old.add(move_boxes(seen[rows], back), [since.names[row] for row in rows], ids)
        old.on_card[added] = since.on_card[rows]
        old.placement = since.placement
        old.pose, old.size, old.colour, old.candidates = pose, since.size, since.colour, []
        if since.memory:
            since.memory.origin = back @ since.pose @ since.memory.origin
            old.memory, old.memory_unsaved = since.memory, True

        first_frame_id = value(self._db, "SELECT min(id) FROM frames WHERE card_id = ?", since.id)
        old.save(self._db, first_frame_id)
        query = "SELECT catch_id FROM corrections JOIN catches ON id = catch_id WHERE card_id = ?"
        corrected = {catch_id for (catch_id,) in self._db.execute(query, [since.id])}
        for row in np.flatnonzero(partner >= 0):
            if (twin := since.ids[partner[row]]) in corrected:
                Corrections(self._db, self._outbox).copy(twin, old.ids[row])
        if found is None and len(rows) >= MANY:
            # Nothing shows that it is the same card, so nothing says when these came.
            return len(added)
        # What seemed to be there already had in fact arrived.
        arrived = "card_id = ? AND already_there AND first_frame_id >= ?"
        values = [old.id, first_frame_id]
        query = f"SELECT id FROM catches WHERE {arrived} AND NOT dismissed"
        untold = {catch_id for (catch_id,) in self._db.execute(query, values)}
        self._db.execute(f"UPDATE catches SET already_there = 0 WHERE {arrived}", values)
        new = added[[catch_id in untold for catch_id in ids]] if ids else added
        announce_catches(self._outbox, old, new, [], clock.now())
        return len(added)
