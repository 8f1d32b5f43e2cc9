"""Name each insect, or abstain."""

from collections.abc import Sequence

import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.bundle import Manifest, Species
from trapline.runners import Runner
from trapline.vision.crop import crop
from trapline.vision.results import Abstention, Name
from trapline.vision.vote import vote

_MIN_GUESS = 0.5
# So many insects are voted on together, which bounds the memory of their views.
_GROUP = 64


def examine(runner: Runner, pixels: Pixels, boxes: Boxes, manifest: Manifest) -> Floats:
    """Return a row of evidence for each box: every species' share of the vote, then the energy."""
    spec = manifest.classifier
    evidence = np.empty((len(boxes), len(manifest.species) + 1), np.float32)
    for start in range(0, len(boxes), _GROUP):
        batch = slice(start, start + _GROUP)
        crops = np.stack(
            [crop(pixels, box, spec.crop_px, spec.crop_margin) for box in boxes[batch]]
        )
        evidence[batch] = np.column_stack(vote(runner, crops, spec))
    return evidence


def decide(evidence: Floats, manifest: Manifest) -> Name:
    species, spec = manifest.species, manifest.classifier
    votes, score = evidence[:-1], float(evidence[-1])
    winner, confidence = species[int(votes.argmax())], float(votes.max())
    label = taxon = guess = None
    abstention: Abstention | None = None
    if score > spec.energy_threshold:
        abstention = "unfamiliar"
    elif confidence >= spec.min_confidence:
        label = winner.label
    else:
        abstention = "uncertain"
        taxon = _agreed_taxon(votes, species, winner, spec.min_confidence)
        guess = winner.label if confidence >= _MIN_GUESS else None
    return Name(label, round(confidence, 3), round(score, 3), abstention, taxon, guess)


def _agreed_taxon(
    votes: Floats, species: Sequence[Species], winner: Species, min_share: float
) -> str | None:
    for depth in range(len(winner.taxonomy), 0, -1):
        related = [one.taxonomy[:depth] == winner.taxonomy[:depth] for one in species]
        if votes[related].sum() >= min_share:
            return winner.taxonomy[depth - 1]
    return None
