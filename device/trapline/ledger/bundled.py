"""Take in the examples that a bundle was taught. Call each inside a transaction."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from trapline.bundle import Bundle, Species, load_bundle
from trapline.errors import ChangeError
from trapline.ledger.labels import checked_label, known_label, of_models
from trapline.store.bundled import Bundled, Labelling, add_bundled, drop_models_examples, labellings
from trapline.store.cards import every_card_id
from trapline.store.database import fact, set_fact
from trapline.store.edits import Changes
from trapline.store.examples import begin_epoch
from trapline.store.species import forget_unused_species, forgotten, learn_species
from trapline.store.verdicts import OTHER
from trapline.vision.results import DEBRIS
from trapline.vision.teaching.bundles import taught_pictures


def accept_upload(db: Database, changes: Changes, folder: str) -> str:
    """Add what a bundle was taught to what the trap knows. Its model is not installed."""
    examples = _examples(db, load_bundle(Path(folder)), lambda label: checked_label(db, label))
    if not examples:
        raise ChangeError(
            "this bundle was taught nothing that the trap does not have. To use its model, run "
            "`trapline model install`"
        )
    before = labellings(db, is_uploaded=True)
    add_bundled(db, examples, is_uploaded=True)
    changes.examples = {
        digest: (before.get(digest), labelling)
        for digest, labelling in labellings(db, is_uploaded=True).items()
        if labelling != before.get(digest)
    }
    forget_unused_species(db)
    labels = {label for one in examples if (label := one.labelling.label)} - {DEBRIS, OTHER}
    listed = ", ".join(sorted(labels)) or "no species"
    if changes.examples:
        begin_epoch(db)
        answer = f"Uploaded {len(examples)} examples to learn from: {listed}."
    else:
        answer = f"The trap has these {len(examples)} examples already: {listed}."
    if idle := sorted(labels & forgotten(db)):
        answer += f" Still forgotten, until you say otherwise: {', '.join(idle)}."
    return answer


def use_bundle(db: Database, bundle: Bundle) -> None:
    """Take the examples of the bundle in use, in place of those of the one before it."""
    if fact(db, "examples_of") != bundle.manifest.model_id:
        examples = _examples(db, bundle, str)
        drop_models_examples(db)
        add_bundled(db, examples, is_uploaded=False)
        begin_epoch(db)
        set_fact(db, "examples_of", bundle.manifest.model_id)
        forget_unused_species(db)


def _examples(db: Database, bundle: Bundle, new_label: Callable[[str], str]) -> list[Bundled]:
    """Return a bundle's examples under the trap's own names, and add their species.

    A species that has come before, and was renamed or merged here, goes where it went then.
    """
    listed = {one.label: one for one in bundle.manifest.taught_species}
    own_cards, counted = every_card_id(db), bundle.manifest.counted_labels
    # The trap's own would count twice, and each would vouch for its copy.
    offered = [
        (_digest(said, picture), said.pop("label"), json.dumps(said), picture)
        for said, picture in taught_pictures(bundle)
        if said["group"] not in own_cards
    ]
    known = labellings(db, is_uploaded=False) | labellings(db, is_uploaded=True)
    moved = {
        theirs: (one.label, one.merges)
        for digest, theirs, *_ in offered
        if (one := known.get(digest)) and one.given_as == theirs != one.label
    }

    @cache
    def own_label(theirs: str | None) -> str | None:
        label = theirs and (known_label(db, theirs) or new_label(theirs))
        if theirs and label and label not in (DEBRIS, OTHER, *of_models(db)):
            species = listed.get(theirs) or Species(label=label)
            learn_species(db, [species.model_copy(update={"label": label})])
        return None if label == OTHER else label

    examples = []
    for digest, theirs, details, picture in offered:
        label, merges = moved.get(theirs) or (own_label(theirs), "[]")
        labelling = Labelling(theirs, label, merges, theirs in counted, details)
        examples.append(Bundled(digest, labelling, picture))
    return examples


def _digest(said: dict[str, Any], picture: bytes) -> str:
    """Identify an example. One picture may have been refused several labels."""
    denied = said["label"].encode() if said.get("rejected") else b""
    return hashlib.sha256(picture + denied).hexdigest()
