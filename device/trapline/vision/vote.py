"""The Monte Carlo vote: many views of a crop, each under many dropout masks.

The classifier gives crops x passes x species. The first pass has no dropout.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.bundle import ClassifierSpec
from trapline.runners import Runner
from trapline.vision.gate import energy, shares

# A round shows the crop's four quarter turns and their mirror images.
ROUND_VIEWS = 8
MAX_ROUNDS = 5
# One view settles an insect whose energy is this far from the threshold and whose softmax, if it
# is to be named, is this large.
CLEAR_ENERGY = 1.5
CLEAR_SOFTMAX = 0.99
# Voting ends when the winner's share is this many standard errors from what a name needs.
CLEAR_ERRORS = 2.5
BATCH = 16


def vote(runner: Runner, crops: Pixels, spec: ClassifierSpec) -> tuple[Floats, Floats]:
    """Return each crop's share of the vote for every species, and its energy."""
    logits = runner(crops)
    votes, energies = _ballots(logits), energy(logits[:, 0])
    above = energies - spec.energy_threshold
    sure = (shares(logits[:, 0]).max(axis=1) >= CLEAR_SOFTMAX) & (votes.max(axis=1) == 1)
    for index in np.flatnonzero(~(sure & (above < -CLEAR_ENERGY)) & (above <= CLEAR_ENERGY)):
        votes[index], energies[index] = _vote_in_rounds(runner, crops[index], spec)
    return votes, energies


def gate_energy(runner: Runner, crop: Pixels) -> float:
    """What the gate judges a doubtful crop by, and is calibrated on."""
    return _first_round(runner, crop)[1]


def view(crop: Pixels, number: int, rng: np.random.Generator) -> Pixels:
    """Turn a crop, and after the first round also jitter it as another photo would.

    Hue stays within what white balance does to it: colour tells species apart.
    """
    turned = _turns(crop, [number])[0]
    if number < ROUND_VIEWS:
        return turned
    side = len(crop)
    matrix: Floats = cv2.getRotationMatrix2D((side / 2, side / 2), 0, np.exp(rng.normal(0, 0.05)))
    matrix[:, 2] += rng.normal(0, 0.02 * side, 2)
    moved = cv2.warpAffine(turned, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    return cv2.transform(moved, np.diag(np.exp(rng.normal(0, 0.05) + rng.normal(0, 0.02, 3))))


def _first_round(runner: Runner, crop: Pixels) -> tuple[Floats, float]:
    logits = runner(_turns(crop, range(ROUND_VIEWS)))
    return _ballots(logits), float(energy(logits[:, 0]).mean())


def _vote_in_rounds(runner: Runner, crop: Pixels, spec: ClassifierSpec) -> tuple[Floats, float]:
    ballots, score = _first_round(runner, crop)
    # Seeded by the crop, so that a photo always gets the same answer.
    rng = np.random.default_rng(int(crop.sum()))
    while (
        score <= spec.energy_threshold
        and len(ballots) < MAX_ROUNDS * ROUND_VIEWS
        and not _is_clear(ballots, spec.min_confidence)
    ):
        views = [view(crop, len(ballots) + number, rng) for number in range(ROUND_VIEWS)]
        ballots = np.concatenate([ballots, _ballots(runner(np.stack(views)))])
    return ballots.mean(axis=0), score


def _is_clear(ballots: Floats, needed: float) -> bool:
    winner = ballots[:, ballots.sum(axis=0).argmax()]
    # A few views that agree by luck have no spread, so it has a floor.
    error = max(winner.std(ddof=1), 0.15) / np.sqrt(len(winner))
    return bool(abs(winner.mean() - needed) > CLEAR_ERRORS * error)


def _turns(crop: Pixels, numbers: Sequence[int]) -> Pixels:
    return np.stack([np.rot90(crop[:, ::-1] if n // 4 % 2 else crop, n) for n in numbers])


def _ballots(logits: Floats) -> Floats:
    """Each view's passes, as shares of one vote."""
    return np.eye(logits.shape[-1], dtype=np.float32)[logits.argmax(axis=-1)].mean(axis=1)
