"""Open, close and reopen cards. Call each inside a transaction."""

import uuid
from datetime import datetime, timedelta

from sqlite_utils import Database

from trapline import clock
from trapline.errors import ChangeError
from trapline.ledger.announce import announce_card, announce_catches
from trapline.ledger.corrections import Corrections
from trapline.messages.kinds import Agent
from trapline.store.cards import CardRow, add_card, card_row, current_card, merge_card, update_card
from trapline.store.catches import count_as_new
from trapline.store.corrections import corrected_on
from trapline.store.frames import first_frame_id
from trapline.store.outbox import Outbox
from trapline.store.tracked import load_card, save_card
from trapline.tracking.card import TrackedCard
from trapline.tracking.hand_over import hand_over

_JUST_NOW = timedelta(hours=1)


class CardChanges:
    def __init__(self, db: Database, outbox: Outbox) -> None:
        self._db, self._outbox = db, outbox

    def open(self, time: datetime, by: Agent) -> str:
        """Close the current card and begin another, which is announced once it has been seen."""
        old, new_id = current_card(self._db), uuid.uuid4().hex[:12]
        if old:
            self._close(old, time, by)
        add_card(self._db, new_id, clock.rfc3339(time), by, old.id if old else None)
        return new_id

    def first_seen(self, card_id: str, time: datetime) -> None:
        """Announce a card. If it was declared, its first photo may be from before that."""
        card, seen = card_row(self._db, card_id), clock.rfc3339(time)
        update_card(self._db, card_id, opened=min(card.opened, seen))
        if card.follows and (old := card_row(self._db, card.follows)).closed:
            update_card(self._db, old.id, closed=max(old.opened, min(old.closed, seen)))
        announce_card(self._db, self._outbox, "opened", card_id, time, card.opened_by)

    def reopen(self, card_id: str, time: datetime, by: Agent, merge: bool) -> None:
        """Go back to a card. With `merge`, the current one was a mistake and gives its frames."""
        current = current_card(self._db)
        assert current
        if merge:
            merge_card(self._db, current.id, into=card_id)
        self._close(current, time, by)
        update_card(self._db, card_id, closed=None, follows=None)
        announce_card(self._db, self._outbox, "reopened", card_id, time, by)

    def declare_new(self, replaces: str | None = None) -> str:
        """Close the card. `replaces` is the one that the person saw, so a second tap is safe."""
        old = current_card(self._db)
        if not (old and old.was_seen):
            return "The next usable frame already starts a new card."
        is_recent = old.opened > clock.rfc3339(clock.now() - _JUST_NOW)
        if is_recent and old.opened_by == "trap" and old.follows:
            update_card(self._db, old.id, opened_by="person")
            return (
                f"The trap has just noticed, and opened card {old.id}. For another, say so again."
            )
        if replaces not in (None, old.id):
            return f"Card {replaces} was closed already. The present card is {old.id}."
        self.open(clock.now(), "person")
        return f"Card {old.id} is closed. The next usable frame starts a new one."

    def undo(self, card_id: str | None = None) -> str:
        """Take the last change of card back, and keep what was caught since."""
        current = current_card(self._db)
        if card_id not in (None, current and current.id):
            raise ChangeError(f"card {card_id} is no longer the present one, so nothing was undone")
        if not (current and current.follows):
            raise ChangeError(
                "there is no change of card to undo; only the opening of the present card can be"
            )
        old, since = load_card(self._db, current.follows), load_card(self._db, current.id)
        gained = self._hand_over(since, old) if old and since else 0
        self.reopen(current.follows, clock.now(), "person", merge=True)
        return f"Card {current.follows} is open again. Catches made since: {gained}."

    def _close(self, card: CardRow, time: datetime, by: Agent) -> None:
        update_card(self._db, card.id, closed=max(card.opened, clock.rfc3339(time)))
        announce_card(self._db, self._outbox, "closed", card.id, time, by)

    def _hand_over(self, since: TrackedCard, old: TrackedCard) -> int:
        added, twins, are_arrivals = hand_over(since, old)
        frame_id = first_frame_id(self._db, since.id)
        save_card(self._db, old, frame_id)
        corrected = set(corrected_on(self._db, since.id))
        for twin, catch_id in twins.items():
            if twin in corrected:
                Corrections(self._db, self._outbox).copy(twin, catch_id)
        if are_arrivals:
            untold = count_as_new(self._db, old.id, frame_id)
            new = added[[old.ids[row] in untold for row in added]] if len(added) else added
            announce_catches(self._outbox, old, new, [], clock.now())
        return len(added)
