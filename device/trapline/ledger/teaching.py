"""Put lessons to use: which taught species are counted, and the names of each frame's catches."""

from dataclasses import replace

from sqlite_utils import Database

from trapline.bundle import Bundle
from trapline.ledger.alerts import Alerts
from trapline.ledger.bundled import use_bundle
from trapline.ledger.taught_changes import (
    THRESHOLD,
    announcing_relabellings,
    rename_catches,
    stored_lessons,
)
from trapline.ledger.taught_names import Naming, lay_over
from trapline.messages.conditions import SPECIES_UNRELIABLE
from trapline.store import sought
from trapline.store.cards import current_card
from trapline.store.database import set_fact
from trapline.store.examples import drop_learned, epoch, unreviewed
from trapline.store.features import use_network
from trapline.store.outbox import Outbox
from trapline.store.species import forget_unused_species, forgotten, roles
from trapline.store.taught import doubted
from trapline.tracking.card import CardUpdate, Revision, TrackedCard
from trapline.vision.results import DEBRIS, Name
from trapline.vision.teaching.features import features_id
from trapline.vision.teaching.lessons import Lessons

# Of the closed cards' catches, this many of the newest get guesses.
GUESSED_CATCHES = 2000
EVERY = -1


class Teaching:
    """Call its methods inside a transaction."""

    def __init__(self, db: Database, outbox: Outbox) -> None:
        self._db, self._outbox, self._alerts = db, outbox, Alerts(db, outbox)
        self._lessons: Lessons | None = None
        # The epoch in which they were read. Renaming a species changes both in the store.
        self._epoch = 0
        # Each catch of the last frame's card, with the name that it was left with.
        self._left: dict[str, Name] = {}

    def use(self, bundle: Bundle) -> None:
        """Take up what the store and a newly loaded bundle were taught."""
        use_network(self._db, features_id())
        use_bundle(self._db, bundle)
        set_fact(self._db, THRESHOLD, str(bundle.manifest.classifier.energy_threshold))
        self._read_lessons()
        if self._lessons is None:
            drop_learned(self._db)

    @property
    def has_lessons(self) -> bool:
        return bool(self._lessons and self._lessons.each)

    def name_news(self, card: TrackedCard, update: CardUpdate) -> CardUpdate:
        """Name what a frame has saved, and return its update with those names in it."""
        if self._epoch != epoch(self._db):
            self._read_lessons()
        if not (self._lessons and self._lessons.each):
            return update
        named = zip(card.ids, card.names, strict=True)
        rows = [row for row, (id_, name) in enumerate(named) if self._left.get(id_) != name]
        if not rows:
            return update
        told = dict(update.revisions)
        counted = [*sought.counted_labels(self._db), DEBRIS]
        changed = lay_over(self._db, card, rows, Naming(self._lessons, counted, counted), told)
        self._left = dict(zip(card.ids, card.names, strict=True))
        # Subscribers hear of a catch's first name only after it has been laid over.
        told = dict(changed) | told
        added = set(update.added.tolist())
        revisions = [
            Revision(row, old)
            for row, old in told.items()
            if card.names[row].outcome != old.outcome and row not in added
        ]
        return replace(update, revisions=revisions)

    def adopt(self, lessons: Lessons, model_labels: list[str]) -> None:
        """Count the species that new lessons show to be reliable, and no others."""
        db, card = self._db, current_card(self._db)
        before, known = sought.counted_labels(db), set(roles(db)) - forgotten(db)
        counted = [one.label for one in lessons.counted if one.label in known]
        self._set_alerts(lessons, before, counted)
        with announcing_relabellings(db, self._outbox):
            for label in set(before) - set(counted):
                sought.end_span(db, label)
            for label in counted:
                if label not in before:
                    sought.begin_span(db, label)
            on_card = unreviewed(db, EVERY, card.id) if card else []
            if card:
                sought.withdraw_others(db, card.id, [*counted, *model_labels])
            naming = Naming(lessons, [*counted, DEBRIS], {*roles(db), DEBRIS})
            rename_catches(db, self._outbox, on_card, naming)
        earlier = {*unreviewed(db, GUESSED_CATCHES), *doubted(db)} - set(on_card)
        rename_catches(db, self._outbox, sorted(earlier), Naming(lessons))
        forget_unused_species(db)
        self._lessons = lessons

    def _read_lessons(self) -> None:
        self._lessons, self._epoch = stored_lessons(self._db), epoch(self._db)

    def _set_alerts(self, lessons: Lessons, before: list[str], counted: list[str]) -> None:
        """Keep an alert raised for each species that was reliable, and is being learned again."""
        prefix, details = f"{SPECIES_UNRELIABLE}:", self._alerts.details()
        raised = [one.removeprefix(prefix) for one in details if one.startswith(prefix)]
        for label in (*before, *raised):
            detail = None
            if label not in counted and (progress := lessons.progress.get(label)):
                detail = f"{label} is no longer counted, only guessed. {progress.advice}"
            self._alerts.set(prefix + label, detail)
