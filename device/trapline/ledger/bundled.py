"""Take in the examples that a bundle was taught. Call each inside a transaction."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path

from sqlite_utils import Database

from trapline.bundle import Bundle, Species, load_bundle
from trapline.errors import ChangeError
from trapline.ledger.labels import checked_label, known_label, of_models
from trapline.messages.kinds import DEBRIS
from trapline.store.cards import every_card_id
from trapline.store.database import fact, set_fact
from trapline.store.examples import Bundled, add_bundled, drop_models_examples
from trapline.store.species import forget_unused_species, forgotten, learn_species
from trapline.store.verdicts import OTHER
from trapline.vision.teaching.bundles import taught_pictures


def accept_upload(db: Database, folder: str) -> str:
    """Add what a bundle was taught to what the trap knows. Its model is not installed."""
    examples = _examples(db, load_bundle(Path(folder)), lambda label: checked_label(db, label))
    if not examples:
        raise ChangeError(
            "this bundle was taught nothing that the trap does not have. To use its model, run "
            "`trapline model install`"
        )
    add_bundled(db, examples, is_uploaded=True)
    labels = {one.label for one in examples if one.label} - {DEBRIS}
    answer = f"Learning from {len(examples)} examples: {', '.join(sorted(labels)) or 'no species'}."
    if idle := sorted(labels & forgotten(db)):
        answer += f" Still forgotten, until you say otherwise: {', '.join(idle)}."
    return answer


def use_bundle(db: Database, bundle: Bundle) -> None:
    """Take the examples of the bundle in use, in place of those of the one before it."""
    if fact(db, "examples_of") != bundle.manifest.model_id:
        drop_models_examples(db)
        add_bundled(db, _examples(db, bundle, str), is_uploaded=False)
        set_fact(db, "examples_of", bundle.manifest.model_id)
        forget_unused_species(db)


def _examples(db: Database, bundle: Bundle, new_label: Callable[[str], str]) -> list[Bundled]:
    """Return a bundle's examples under the trap's own spellings, and add their species."""
    listed, own_cards = (
        {one.label: one for one in bundle.manifest.taught_species},
        every_card_id(db),
    )

    @cache
    def own_label(theirs: str | None) -> str | None:
        label = theirs and (known_label(db, theirs) or new_label(theirs))
        if theirs and label and label not in (DEBRIS, OTHER, *of_models(db)):
            species = listed.get(theirs) or Species(label=label)
            learn_species(db, [species.model_copy(update={"label": label})])
        return None if label == OTHER else label

    examples, counted = [], bundle.manifest.counted_labels
    for said, picture in taught_pictures(bundle):
        # The trap's own would count twice, and each would vouch for its copy.
        if said["group"] not in own_cards:
            theirs = said.pop("label")
            denied = theirs.encode() if said.get("rejected") else b""
            digest = hashlib.sha256(picture + denied).hexdigest()
            details = json.dumps(said)
            examples.append(Bundled(digest, own_label(theirs), theirs in counted, details, picture))
    return examples
