"""Gather from the store what the learner needs. Nothing is written, so any thread may do it."""

import json
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Floats
from trapline.bundle import Species
from trapline.ledger.taught_names import describe_catches
from trapline.ledger.teaching import EVERY, GUESSED_CATCHES
from trapline.store import examples as stored
from trapline.store.bundled import bundled
from trapline.store.cards import current_card
from trapline.store.crops import crop_of, cut_crops
from trapline.store.features import features_of, from_bytes
from trapline.store.sought import trusted_labels
from trapline.store.species import forgotten
from trapline.store.verdicts import OTHER
from trapline.vision.results import DEBRIS
from trapline.vision.teaching.examples import Example
from trapline.vision.teaching.features import describe_pictures
from trapline.vision.teaching.learner import learn
from trapline.vision.teaching.lessons import Lessons

_LEFT_UNNAMED = 0.1


@dataclass(frozen=True)
class Material:
    examples: list[Example]
    # The features of what else has landed here. The trap's names for those are never used.
    unnamed: list[Floats]
    species: list[Species]
    # The labels that the trap or a bundle counts so far.
    counted: set[str]
    # The labels that a bundle had not shown to be reliable, and that nobody has given here.
    unproven: set[str]
    # The features that the store lacked: of catches by ID, and of bundled examples by digest.
    of_catches: dict[str, Floats]
    of_bundled: dict[str, Floats]

    def learn(self) -> Lessons:
        unnamed = np.stack(self.unnamed) if self.unnamed else None
        return learn(self.examples, unnamed, self.species, self.counted, self.unproven)


def gather(db: Database, with_pictures: bool = False) -> Material:
    judged, recent = stored.judged(db), stored.unreviewed(db, GUESSED_CATCHES)
    # The whole of the open card is described too, so that naming it holds up no frame.
    on_card = stored.unreviewed(db, EVERY, card.id) if (card := current_card(db)) else []
    ids = dict.fromkeys([*(one.catch_id for one in judged), *recent, *on_card])
    features = features_of(db, ids)
    of_catches = describe_catches(db, (one for one in ids if one not in features))
    features |= of_catches

    brought = bundled(db, with_pictures)
    stale = {one.digest: one.picture for one in brought if one.vector is None}
    of_bundled = dict(zip(stale, describe_pictures(list(stale.values())), strict=True))
    examples = [
        Example(
            one.labelling.label,
            from_bytes(one.vector) if one.vector else of_bundled[one.digest],
            one.picture,
            **json.loads(one.labelling.details),
        )
        for one in brought
    ]
    # A card on which nearly everything has a person's name is a test by itself.
    named = Counter(one.card_id for one in judged if not one.is_rejected)
    whole = {
        card_id
        for card_id, number in named.items()
        if len(stored.unreviewed(db, number, card_id)) <= _LEFT_UNNAMED * number
    }
    # A cut insect would teach the photo's edge, but a name that was wrong for it is still wrong.
    cut = cut_crops(db)
    judged = [one for one in judged if one.is_rejected or one.catch_id not in cut]
    for catch_id, card_id, label, is_rejected, was_added in judged:
        picture = (with_pictures and crop_of(db, catch_id)) or b""
        examples.append(
            Example(
                label,
                features[catch_id],
                picture,
                card_id,
                is_rejected,
                whole_photo=card_id in whole,
                missed=was_added,
            )
        )
    unnamed = [features[one] for one in recent]
    examples = _without({*forgotten(db), OTHER}, examples)
    labelled = [one.labelling for one in brought]
    proven = {one.label for one in labelled if one.label and one.was_counted}
    given = {one.label for one in judged if not one.is_rejected}
    unproven = {one.label for one in labelled if one.label} - proven - given - {DEBRIS}
    species, counted = (
        stored.known_species(db),
        {*trusted_labels(db, card.id if card else None), *proven},
    )
    return Material(examples, unnamed, species, counted, unproven, of_catches, of_bundled)


def _without(labels: set[str], examples: list[Example]) -> list[Example]:
    """Make other insects of some labels' examples, which still show what the rest are not."""
    return [
        replace(one, label=None) if one.label in labels else one
        for one in examples
        if not (one.label in labels and one.rejected)
    ]
