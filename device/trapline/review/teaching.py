"""How far the trap has got with each species, and what would teach it most."""

from typing import NamedTuple

import numpy as np
from sqlite_utils import Database

from trapline.ledger.taught_changes import stored_lessons
from trapline.ledger.teaching import GUESSED_CATCHES
from trapline.messages.conditions import SPECIES_UNRELIABLE
from trapline.store.crops import cut_crops
from trapline.store.examples import learned_stamp, teaching_stamp, unreviewed
from trapline.store.features import features_of
from trapline.store.notices import raised_alerts
from trapline.store.sought import counted_labels
from trapline.store.species import forgotten, roles
from trapline.store.taught import count_taught
from trapline.store.verdicts import verdicts_of


class TaughtSpecies(NamedTuple):
    label: str
    # The trap names it by itself, or did so and has stopped.
    is_counted: bool
    has_lapsed: bool
    examples: int
    # Of the names that it would have given to reviewed catches, had it not seen them.
    right: int
    wrong: int
    # How far along it is, from 0 to 1, and what to do next.
    share: float
    advice: str
    # The catches that have this name from teaching.
    named: int


def progress(db: Database) -> list[TaughtSpecies]:
    """Describe each species that is being taught, in the order of the trap's list."""
    of_label = lessons.progress if (lessons := stored_lessons(db)) else {}
    counted, named, idle = counted_labels(db), count_taught(db), forgotten(db)
    raised = {condition for condition, *_ in raised_alerts(db)}
    return [
        TaughtSpecies(
            label=label,
            is_counted=label in counted,
            has_lapsed=f"{SPECIES_UNRELIABLE}:{label}" in raised,
            examples=one.examples,
            right=one.right,
            wrong=one.wrong,
            share=one.share,
            advice=one.advice,
            named=named.get(label, 0),
        )
        for label in roles(db)
        if label not in idle and (one := of_label.get(label))
    ]


def is_learning(db: Database) -> bool:
    """Return whether something has changed that the trap has not learned from yet."""
    return teaching_stamp(db) != (learned_stamp(db) or "")


def most_instructive(db: Database, label: str, number: int) -> list[str]:
    """Return the unreviewed catches whose names would teach a species most, best first."""
    if not (lessons := stored_lessons(db)) or label not in lessons.progress:
        return []
    cut = cut_crops(db)
    whole = (id_ for id_ in unreviewed(db, GUESSED_CATCHES) if id_ not in cut)
    verdicts = verdicts_of(db, whole).items()
    features = features_of(
        db, (id_ for id_, one in verdicts if not one.is_skipped and label not in one.rejected)
    )
    if not (ids := list(features)):
        return []
    rows = lessons.most_instructive(np.stack(list(features.values())), label, number)
    return [ids[row] for row in rows]
