"""Lay what was taught over the model's names. Call each inside a transaction.

A person's name always wins. On the open card a taught name follows the latest lessons. On a closed
card it holds unless a person turns it down, and lessons give only guesses.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Floats
from trapline.ledger.labels import of_models
from trapline.store import features
from trapline.store.crops import crop_of
from trapline.store.species import forgotten, roles
from trapline.store.taught import (
    TaughtName,
    put_name,
    put_overruled_name,
    put_taught_name,
    taught_names,
)
from trapline.store.verdicts import OTHER, verdicts_of
from trapline.tracking.card import Revision, TrackedCard
from trapline.vision.results import DEBRIS, Name
from trapline.vision.teaching.features import describe_pictures
from trapline.vision.teaching.lessons import Lessons, Proposal, with_proposal

_PICTURES_AT_ONCE = 64


@dataclass(frozen=True)
class Naming:
    """What may be done to some catches. With neither set, their taught names are only restated."""

    lessons: Lessons | None = None
    # The species that may be given as names, and those whose taught names may be changed.
    counted: Collection[str] = ()
    open_to_change: Collection[str] = ()


def lay_over(
    db: Database, card: TrackedCard, rows: list[int], naming: Naming, fresh: Collection[int] = ()
) -> list[Revision]:
    """Name some of a saved card's catches, and return those whose outcome has changed.

    The rows in `fresh` have just been named by the model again.
    """
    ids, model_labels, revisions = [card.ids[row] for row in rows], of_models(db), []
    verdicts, earlier = verdicts_of(db, ids), taught_names(db, ids)
    proposals = _proposals(db, naming, [one for one in ids if not verdicts[one].name])
    for row, catch_id in zip(rows, ids, strict=True):
        old, taught, verdict = card.names[row], earlier.get(catch_id), verdicts[catch_id]
        own = taught.model_name if taught and row not in fresh else _own(old, model_labels)
        is_open = catch_id in proposals and (not taught or taught.label in naming.open_to_change)
        if is_open:
            proposal = proposals[catch_id]
        elif taught:
            proposal = Proposal(taught.label, taught.confidence, sure=True)
        else:
            continue
        is_refused = proposal is not None and proposal.label in (*verdict.rejected, OTHER)
        name, by = with_proposal(own, None if is_refused else proposal)
        if verdict.name:
            put_overruled_name(db, catch_id, name)
            continue
        kept: TaughtName | None
        if proposal and by == "taught":
            kept = TaughtName(proposal.label, proposal.confidence, own)
        else:
            # A name that was turned down is kept, and comes back if that is undone.
            kept = taught._replace(model_name=own) if taught and not is_open else None
        if kept != taught:
            put_taught_name(db, catch_id, kept)
        if name != old:
            card.names[row] = name
            put_name(db, catch_id, name, is_settled=by == "taught")
            if by == "taught":
                card.views.pop(row, None)
        if name.outcome != old.outcome:
            revisions.append(Revision(row, old))
    return revisions


def describe_catches(db: Database, catch_ids: Iterable[str]) -> dict[str, Floats]:
    """Describe the crops of catches, and leave out any that have none."""
    described: dict[str, Floats] = {}
    waiting = iter(catch_ids)
    while some := list(islice(waiting, _PICTURES_AT_ONCE)):
        pictures = {one: jpeg for one in some if (jpeg := crop_of(db, one))}
        described.update(zip(pictures, describe_pictures(list(pictures.values())), strict=True))
    return described


def _proposals(db: Database, naming: Naming, ids: list[str]) -> Mapping[str, Proposal | None]:
    """Return what the lessons propose for each catch that they can be asked about."""
    if naming.lessons is None:
        return {}
    known = features.features_of(db, ids)
    described = describe_catches(db, (one for one in ids if one not in known))
    features.save_features(db, described, features.last_crop(db))
    if not (known := known | described):
        return {}
    # The lessons may be a moment older than a person's renaming or forgetting of a species.
    labels = {*roles(db), DEBRIS} - forgotten(db)
    proposals = naming.lessons.propose(np.stack(list(known.values())))
    return {
        catch_id: Proposal(one.label, one.confidence, one.sure and one.label in naming.counted)
        if one and one.label in labels
        else None
        for catch_id, one in zip(known, proposals, strict=True)
    }


def _own(name: Name, model_labels: list[str]) -> Name:
    """Take a taught guess off a name. The model guesses only its own species, when uncertain."""
    is_models = name.abstention == "uncertain" and name.guess in model_labels
    return name if is_models else name._replace(guess=None)
