"""Decide from held-out scores whether a species may be named with no person looking.

Scores are shares of a typical example's score. An insect that is more like another taught species
has none.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trapline.arrays import Floats, Mask

# The lower confidence bound of the share of right names must reach this, with this confidence.
MIN_RIGHT, CONFIDENCE = 0.9, 0.75
# A count that misses most of a species would be a false comfort.
MIN_FOUND, MIN_DETECTED = 0.6, 0.4
# A species that is counted already may fall to this.
_STILL_FOUND = 0.4
MIN_EXAMPLES, MIN_OTHERS, MIN_ON_WHOLE_PHOTOS = 8, 5, 10
MIN_IF_VARIED = 20
# The least score for a name is the first of these at which the species is reliable.
THRESHOLDS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8)
# People miss some of a pest: for each one that has a box, this many may have none.
_MISSED = 1 / 3
# An insect that scores within this below the threshold is in doubt.
_DOUBT = 0.2


class Scores(NamedTuple):
    """One species' scores, each from a fit that did not see that insect."""

    own: Floats
    # They differ so much that a few cannot stand for the species.
    is_varied: bool
    # The share of them that the detector found.
    detected: float
    # Which of those are from photos on which the user meant to box them all.
    on_whole_photos: Mask
    # What a person has said is something else, and how many of those are hard to tell from it.
    others: Floats
    hard_others: int
    # The finds with no box on those photos, and the site's catches that nobody has named.
    unboxed: Floats
    unnamed: Floats
    # What one of `unboxed` counts for beside one of `own`, where either is only a sample.
    unboxed_weight: float
    # No name may need less than this, or it would go to too many of the shipped strangers.
    floor: float


@dataclass(frozen=True)
class Progress:
    """How far along a species is. `right` and `wrong` are the names given to held-out examples."""

    reliable: bool
    examples: int
    right: int
    wrong: int
    # From 0 to 1, for a progress bar.
    share: float
    advice: str


def judge(scores: Scores, is_counted: bool) -> tuple[float, Progress]:
    """Return the least score for a name, and how far along the species is."""
    thresholds = [max(threshold, scores.floor) for threshold in THRESHOLDS]
    trials = [
        (threshold, trial(scores, threshold))
        for trial in (_on_whole_photos, _on_named)
        for threshold in thresholds
    ]
    if is_counted:
        trials += _still_holding(scores, thresholds)
    # If none passes, the advice is for the test that the user is nearer to.
    is_whole = (
        scores.on_whole_photos.sum() >= MIN_ON_WHOLE_PHOTOS and scores.hard_others < MIN_OTHERS
    )
    return next(
        (one for one in trials if one[1].reliable), trials[0 if is_whole else len(thresholds)]
    )


def right_at_least(right: float, wrong: float, confidence: float = CONFIDENCE) -> float:
    """Return Jeffreys' lower confidence bound of the share that is right."""
    # Only learning needs SciPy's special functions, which are slow to import.
    from scipy.special import betaincinv

    return float(betaincinv(right + 0.5, wrong + 0.5, 1 - confidence))


def _on_whole_photos(scores: Scores, threshold: float) -> Progress:
    """Measure on photos where all else that was found stands for the other insects."""
    boxed, unboxed = (
        int((part >= threshold).sum())
        for part in (scores.own[scores.on_whole_photos], scores.unboxed)
    )
    unexplained = max(0, scores.unboxed_weight * unboxed - _MISSED * boxed)
    wrong = (scores.others >= threshold).sum()
    needs = [
        (scores.on_whole_photos.sum() / MIN_ON_WHOLE_PHOTOS, "Label more photos in full."),
        (
            0.5 if unexplained and right_at_least(boxed, unexplained) < MIN_RIGHT else 1,
            f"It would also name {unboxed} finds that have no label. Label those, each as what "
            f"it is, or label at least {MIN_OTHERS} of other kinds that look like it.",
        ),
    ]
    sure = right_at_least(boxed, wrong + unexplained)
    progress = _progress(scores, threshold, needs, sure, scores.unnamed)
    if progress.reliable and unboxed:
        note = f" It also named {unboxed} with no label, which are taken to be missed ones."
        return replace(progress, advice=progress.advice + note)
    return progress


def _on_named(scores: Scores, threshold: float) -> Progress:
    """Measure on what a person has named, which must include insects that look like it."""
    examples, enough = len(scores.own), MIN_IF_VARIED if scores.is_varied else MIN_EXAMPLES
    too_easy = len(scores.others) - scores.hard_others
    needs = [
        (examples / enough, f"Name at least {enough - examples} more of them."),
        (
            scores.hard_others / MIN_OTHERS,
            f"Name at least {MIN_OTHERS - scores.hard_others} more of other kinds, as like it "
            "as you can find, so that it can be tested against them."
            + (f" {too_easy} of the others are too unlike it to count." if too_easy else "")
            + " If it has no look-alikes here, name everything on a few cards instead.",
        ),
    ]
    sure = right_at_least(*((part >= threshold).sum() for part in (scores.own, scores.others)))
    pool = np.concatenate([scores.unboxed, scores.unnamed])
    return _progress(scores, threshold, needs, sure, pool)


def _progress(
    scores: Scores, threshold: float, first: list[tuple[float, str]], sure: float, pool: Floats
) -> Progress:
    """Go through `first` and the needs of every test. Each is met at 1, and has its advice."""
    examples = len(scores.own)
    right, wrong = (int((part >= threshold).sum()) for part in (scores.own, scores.others))
    measured = _measured(examples, right, wrong)
    needs = [
        first[0],
        (
            scores.detected / MIN_DETECTED,
            f"The detector finds only {scores.detected:.0%} of them, and teaching cannot change "
            "that. Take the photos from nearer, or train a detector with `trapline train`.",
        ),
        *first[1:],
        (
            right / (MIN_FOUND * examples),
            f"{measured} It misses too many; name more of them, most of all the odd-looking ones.",
        ),
        (
            sure / MIN_RIGHT,
            f"{measured} That is not yet sure enough; name more of them, and of their look-alikes.",
        ),
        (
            0.5 if _leaves_doubt(scores, pool, threshold) else 1,
            "Many insects that nobody has named look partly like it. Name some of those.",
        ),
    ]
    advice = next((text for met, text in needs if met < 1), None)
    # The later needs mean little until there are examples to measure them on.
    steps = np.cumprod([min(met, 1) for met, _ in needs])
    return Progress(advice is None, examples, right, wrong, float(steps.mean()), advice or measured)


def _still_holding(scores: Scores, thresholds: list[float]) -> list[tuple[float, Progress]]:
    """Return the thresholds at which nothing yet speaks against a counted species, safest first.

    People are asked about the hardest insects, so a mere lack of proof must not end the counting.
    """
    examples, holding = len(scores.own), []
    for threshold in thresholds:
        right, wrong = (int((part >= threshold).sum()) for part in (scores.own, scores.others))
        if (
            right >= max(_STILL_FOUND * examples, MIN_EXAMPLES / 2)
            and right_at_least(right, wrong, 1 - CONFIDENCE) >= MIN_RIGHT
        ):
            advice = _measured(examples, right, wrong)
            holding.append((threshold, Progress(True, examples, right, wrong, 1.0, advice)))
    return sorted(holding, key=lambda one: -right_at_least(one[1].right, one[1].wrong))


def _leaves_doubt(scores: Scores, pool: Floats, threshold: float) -> bool:
    """Tell whether the site has look-alikes that the named insects do not stand for.

    Where many unnamed insects fall just short of the threshold, some of their kind pass it. The
    other insects that were named show how many; until there are some, it is one for every three.
    """

    def in_doubt(part: Floats) -> int:
        return int(((part < threshold) & (part >= threshold - _DOUBT)).sum())

    passing = int((pool >= threshold).sum())
    odds = ((scores.others >= threshold).sum() + 1) / (in_doubt(scores.others) + 3)
    return bool(min(in_doubt(pool) * odds, passing) > (1 - MIN_RIGHT) * passing + 2)


def _measured(examples: int, right: int, wrong: int) -> str:
    return (
        f"Tested on pictures that it had not learned from, it knew {right} of the {examples}, and "
        f"gave the name to {wrong or 'none'} of the others."
    )
