"""Open, close and reopen cards. Call each inside a transaction."""

import uuid
from datetime import datetime, timedelta

from sqlite_utils import Database

from trapline import clock
from trapline.errors import ChangeError
from trapline.ledger.announce import announce_card
from trapline.ledger.corrections import Corrections
from trapline.ledger.moves import announcing_moves
from trapline.ledger.taught_changes import announcing_relabellings
from trapline.messages.kinds import Agent
from trapline.store import undone
from trapline.store.cards import CardRow, add_card, card_row, current_card, merge_card, update_card
from trapline.store.corrections import corrected_on
from trapline.store.frames import first_frame_id
from trapline.store.outbox import Outbox
from trapline.store.sought import copy_relabellings
from trapline.store.tracked import load_card, save_card
from trapline.tracking.card import TrackedCard
from trapline.tracking.hand_over import HandOver, hand_over

_JUST_NOW = timedelta(hours=1)


class CardChanges:
    def __init__(self, db: Database, outbox: Outbox) -> None:
        self._db, self._outbox = db, outbox

    def open(self, time: datetime, by: Agent) -> str:
        """Close the current card and begin another, which is announced once it has been seen."""
        old, new_id = current_card(self._db), uuid.uuid4().hex[:12]
        undone.forget_undone(self._db)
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

    def reopen(self, card_id: str, time: datetime, by: Agent) -> None:
        """Close the current card, and go back to an earlier one."""
        current = current_card(self._db)
        assert current
        undone.forget_undone(self._db)
        self._go_back(current, card_id, time, by)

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

    def undo(self, card_id: str | None = None, knows_of_photos: bool = True) -> str:
        """Take the last change of card back. A page passes what it showed of the present card."""
        current = current_card(self._db)
        if card_id not in (None, current and current.id):
            raise ChangeError(f"card {card_id} is no longer the present one, so nothing was undone")
        if not (current and current.follows):
            raise ChangeError(
                "there is no change of card to undo; only the opening of the present card can be"
                + (". To take the last undo back, use redo" if undone.last_undone(self._db) else "")
            )
        if current.was_seen and not knows_of_photos:
            raise ChangeError(
                "the new card has been photographed since that page was loaded. Look at it under "
                "Now, and undo again if it is still the old card"
            )
        old_id = current.follows
        undone.keep_before_undo(self._db, current.id, old_id)
        old, since = load_card(self._db, old_id), load_card(self._db, current.id)
        if not (old and since):
            merge_card(self._db, current.id, into=old_id)
            outcome = ""
        elif handed := hand_over(since, old):
            self._join(current.id, old, handed)
            outcome = f" Catches made since: {len(handed.added)}."
        else:
            outcome = (
                f" Card {current.id} shows other insects, so it is closed and keeps them. "
                "If it still hangs, the trap will notice."
            )
        self._go_back(current, old_id, clock.now(), "person")
        return f"Card {old_id} is open again.{outcome}"

    def redo(self, card_id: str | None = None) -> str:
        """Take the last undo back. A page passes the card that it offered to bring back."""
        last, now = undone.last_undone(self._db), clock.now()
        if not last or card_id not in (None, last.card_id):
            raise ChangeError("there is no undo to take back; it can be until the card changes")
        card = card_row(self._db, last.card_id)
        if not card.was_seen:
            self.open(now, "person")
            return f"Card {last.old_id} is closed. The next usable frame starts a new one."
        if card.merged_into:
            with announcing_moves(self._db, self._outbox, (last.old_id, card.id)):
                undone.split_cards(self._db, last)
            self._copy_relabellings(last.old_id, card.id)
            self._copy_names(last.old_id, {old: twin for twin, old in last.twins.items()})
        closed = clock.parse(last.closed) if card.merged_into else now
        update_card(self._db, last.old_id, closed=clock.rfc3339(closed))
        announce_card(self._db, self._outbox, "closed", last.old_id, now, "person")
        update_card(self._db, card.id, closed=None)
        announce_card(self._db, self._outbox, "reopened", card.id, now, "person")
        undone.forget_undone(self._db)
        return f"Card {last.old_id} is closed again, and card {card.id} is open."

    def _go_back(self, current: CardRow, card_id: str, time: datetime, by: Agent) -> None:
        self._close(current, time, by)
        update_card(self._db, card_id, closed=None, follows=None)
        announce_card(self._db, self._outbox, "reopened", card_id, time, by)

    def _close(self, card: CardRow, time: datetime, by: Agent) -> None:
        update_card(self._db, card.id, closed=max(card.opened, clock.rfc3339(time)))
        announce_card(self._db, self._outbox, "closed", card.id, time, by)

    def _join(self, card_id: str, old: TrackedCard, handed: HandOver) -> None:
        """Store the old card with what it has gained, and leave the duplicates on the other."""
        frame_id = first_frame_id(self._db, card_id)
        # Saving `old` writes the names that it was loaded with, so people's are copied after it.
        with announcing_moves(self._db, self._outbox, (card_id, old.id)):
            save_card(self._db, old, frame_id)
            self._copy_names(card_id, handed.twins)
            undone.keep_twins(self._db, handed.twins)
            undone.count_as_new(self._db, handed.arrivals, frame_id)
            merge_card(self._db, card_id, into=old.id)
        self._copy_relabellings(card_id, old.id)

    def _copy_relabellings(self, source_id: str, target_id: str) -> None:
        with announcing_relabellings(self._db, self._outbox):
            copy_relabellings(self._db, source_id, target_id)

    def _copy_names(self, card_id: str, twins: dict[str, str]) -> None:
        """Pass the names that people gave on a card to the same insects on the other."""
        for catch_id in corrected_on(self._db, card_id):
            if catch_id in twins:
                Corrections(self._db, self._outbox).copy(catch_id, twins[catch_id])
