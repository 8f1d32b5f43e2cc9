"""Name each insect, or abstain."""

from collections.abc import Sequence

import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.bundle import ClassifierSpec, Manifest, Species
from trapline.runners import Runner
from trapline.vision.crop import crop
from trapline.vision.gate import energy, shares
from trapline.vision.results import Abstention, Insect

# A crop's four quarter turns, and their mirror images.
VIEWS = 8
# One view settles an insect whose energy is this far from the threshold and whose share of
# the vote, if it is to be named, is this large.
CLEAR_ENERGY = 3.0
CLEAR_SHARE = 0.99
_BATCH = 16


def vote(runner: Runner, crops: Pixels, views: int = VIEWS) -> tuple[Floats, Floats]:
    """Return each crop's share of the vote for every species, and its mean energy."""
    sides = (crops, crops[:, :, ::-1])
    turned = [np.rot90(sides[view // 4], view, axes=(1, 2)) for view in range(views)]
    seen = np.concatenate(turned)
    outputs = [runner(seen[start : start + _BATCH]) for start in range(0, len(seen), _BATCH)]
    logits = np.concatenate(outputs).reshape(views, len(crops), -1)
    return shares(logits).mean(axis=0), energy(logits).mean(axis=0)


def classify(runner: Runner, pixels: Pixels, boxes: Boxes, manifest: Manifest) -> list[Insect]:
    spec = manifest.classifier
    insects = []
    for start in range(0, len(boxes), _BATCH):
        batch = boxes[start : start + _BATCH]
        crops = np.stack([crop(pixels, box, spec.crop_px, spec.crop_margin) for box in batch])
        votes, energies = vote(runner, crops, views=1)
        above = energies - spec.energy_threshold
        surely_known = (above < -CLEAR_ENERGY) & (votes.max(axis=1) >= CLEAR_SHARE)
        doubtful = ~surely_known & (above <= CLEAR_ENERGY)
        if doubtful.any():
            votes[doubtful], energies[doubtful] = vote(runner, crops[doubtful])
        insects += [
            decide(box, share, float(score), manifest.species, spec)
            for box, share, score in zip(batch, votes, energies, strict=True)
        ]
    return insects


def decide(
    box: Boxes, votes: Floats, score: float, species: Sequence[Species], spec: ClassifierSpec
) -> Insect:
    winner, confidence = species[int(votes.argmax())], float(votes.max())
    label = taxon = None
    abstention: Abstention | None = None
    if score > spec.energy_threshold:
        abstention = "unfamiliar"
    elif confidence >= spec.min_confidence:
        label = winner.label
    else:
        abstention = "uncertain"
        taxon = _agreed_taxon(votes, species, winner, spec.min_confidence)
    xmin, ymin = np.floor(box[:2]).astype(int).tolist()
    xmax, ymax = np.ceil(box[2:]).astype(int).tolist()
    return Insect(
        (xmin, ymin, xmax, ymax), label, round(confidence, 3), round(score, 3), abstention, taxon
    )


def _agreed_taxon(
    votes: Floats, species: Sequence[Species], winner: Species, min_share: float
) -> str | None:
    for depth in range(len(winner.taxonomy), 0, -1):
        related = [one.taxonomy[:depth] == winner.taxonomy[:depth] for one in species]
        if votes[related].sum() >= min_share:
            return winner.taxonomy[depth - 1]
    return None
