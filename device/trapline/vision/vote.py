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
from trapline.vision.turn import EXIF_TURNS

# A round shows the crop's four quarter turns and their mirror images.
ROUND_VIEWS = 8
MAX_ROUNDS = 5
# One view settles an insect whose energy is clear of the threshold and whose softmax, if it is to
# be named, is this large.
CLEAR_SOFTMAX = 0.99
# Voting ends when the winner's share is this many standard errors from what a name needs.
CLEAR_ERRORS = 2.5
# The most that a runner is given at once.
BATCH = 16


def vote(runner: Runner, crops: Pixels, spec: ClassifierSpec) -> tuple[Floats, Floats]:
    """Return each crop's share of the vote for every species, and its energy."""
    logits = _run(runner, crops)
    votes, energies = _ballots(logits), energy(logits[:, 0])
    above = energies - spec.energy_threshold
    sure = (shares(logits[:, 0]).max(axis=1) >= CLEAR_SOFTMAX) & (votes.max(axis=1) == 1)
    doubtful = ~(sure & (above < -spec.clear_energy)) & (above <= spec.clear_energy)
    if doubtful.any():
        votes[doubtful], energies[doubtful] = _vote_in_rounds(
            runner, crops[doubtful], logits[doubtful], spec
        )
    return votes, energies


def turned_energies(runner: Runner, crop: Pixels) -> Floats:
    """Return a crop's energy in each turn. The gate judges a doubtful crop by their mean."""
    return energy(runner(_turns(crop, range(ROUND_VIEWS)))[:, 0])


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


def _vote_in_rounds(
    runner: Runner, crops: Pixels, unturned: Floats, spec: ClassifierSpec
) -> tuple[Floats, Floats]:
    """Vote on all the crops together, so that batches are full. `unturned` is their first view."""
    turned = _run_each(runner, [_turns(crop, range(1, ROUND_VIEWS)) for crop in crops])
    logits = np.concatenate([unturned[:, None], turned], axis=1)
    ballots, energies = list(_ballots(logits)), energy(logits[:, :, 0]).mean(axis=1)
    # Seeded by the crop, so that a photo always gets the same answer.
    rngs = [np.random.default_rng(int(crop.sum())) for crop in crops]
    waiting = np.flatnonzero(energies <= spec.energy_threshold).tolist()
    for start in range(ROUND_VIEWS, MAX_ROUNDS * ROUND_VIEWS, ROUND_VIEWS):
        waiting = [row for row in waiting if not _is_clear(ballots[row], spec.min_confidence)]
        if not waiting:
            break
        numbers = range(start, start + ROUND_VIEWS)
        views = [np.stack([view(crops[row], n, rngs[row]) for n in numbers]) for row in waiting]
        for row, more in zip(waiting, _ballots(_run_each(runner, views)), strict=True):
            ballots[row] = np.concatenate([ballots[row], more])
    return np.array([one.mean(axis=0) for one in ballots]), energies


def _run(runner: Runner, views: Pixels) -> Floats:
    return np.concatenate([runner(views[at : at + BATCH]) for at in range(0, len(views), BATCH)])


def _run_each(runner: Runner, views: list[Pixels]) -> Floats:
    """Run each crop's views, and return crops x views x passes x species."""
    return np.stack(np.split(_run(runner, np.concatenate(views)), len(views)))


def _is_clear(ballots: Floats, needed: float) -> bool:
    winner = ballots[:, ballots.sum(axis=0).argmax()]
    # A few views that agree by luck have no spread, so it has a floor.
    error = max(winner.std(ddof=1), 0.15) / np.sqrt(len(winner))
    return bool(abs(winner.mean() - needed) > CLEAR_ERRORS * error)


def _turns(crop: Pixels, numbers: Sequence[int]) -> Pixels:
    return np.stack([EXIF_TURNS[1 + n % ROUND_VIEWS].pixels(crop) for n in numbers])


def _ballots(logits: Floats) -> Floats:
    """Each view's passes, as shares of one vote."""
    return np.eye(logits.shape[-1], dtype=np.float32)[logits.argmax(axis=-1)].mean(axis=-2)
