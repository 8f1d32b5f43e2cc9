"""Learn every species that has examples, and measure each on what it did not learn from."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from trapline.arrays import Floats, Indices, Mask
from trapline.bundle import Species
from trapline.vision.results import DEBRIS
from trapline.vision.teaching.examples import Example
from trapline.vision.teaching.features import WIDTH, strangers
from trapline.vision.teaching.lessons import Lesson, Lessons
from trapline.vision.teaching.reliability import Scores, judge
from trapline.vision.teaching.scorer import Scorer, beyond_rivals, fit_scorer, spread

# The latest examples of each label, and a sample of the unnamed, are enough.
MAX_A_LABEL, MAX_UNNAMED = 500, 2000
# Two pictures that are this alike are copies, and one would vouch for the other.
_COPY = 0.99
# With one or two examples, a held-out one scores next to nothing.
_MIN_TYPICAL = 0.35
# A name may go to this share of the shipped strangers, some of which may be the species, or to
# the second number for each look-alike that it has been tested on, if that is more.
_STRANGERS_NAMED, _STRANGERS_A_LOOK_ALIKE = 0.015, 0.0005
# What a varied species matches among them is a bit of everything, and not itself.
_STRANGERS_IF_VARIED = 0.008
# Another insect is a real test if it is more like the species than this share of the strangers.
_HARD = 0.5
# Examples that are typically less alike than this leave room for other kinds among them. A real
# test of such a species is nearly as like the examples as they are like each other.
_UNIFORM, _HARD_IF_VARIED = 0.52, 0.85
# Below this, it also needs more examples.
_VARIED = 0.47
# A card is left out whole if it has no more than this share of the examples.
_MAX_FOLD = 1 / 3


class _Fit(NamedTuple):
    scorer: Scorer
    # Which named examples are the species, and which are known to be something else.
    own: Mask
    other: Mask
    # Held out: the named examples, the unboxed, the unnamed, and the strangers, end to end.
    scores: Floats


def learn(
    examples: Sequence[Example],
    unnamed: Floats | None = None,
    species: Sequence[Species] = (),
    counted: Collection[str] = (),
    unproven: Collection[str] = (),
) -> Lessons:
    """`unnamed` are the features of the site's other catches. `species` give roles and taxa.

    A label in `counted` stays reliable until the examples speak against it. One in `unproven`
    stays a guess: it failed where it was taught, on unnamed insects that are not at hand.
    """
    named = _distinct([one for one in examples if not one.unboxed])
    labels = sorted({one.label for one in named if one.label is not None and not one.rejected})
    if not labels:
        return Lessons(())
    unboxed = [one for one in examples if one.unboxed]
    sampled = [unboxed[row] for row in spread(np.arange(len(unboxed)), MAX_UNNAMED)]
    pools = [_rows(sampled), _rows([]) if unnamed is None else spread(unnamed, MAX_UNNAMED)]
    features, background = _rows(named), np.concatenate([*pools, strangers()])
    fits = [_fit(label, named, features, background) for label in labels]
    leading = beyond_rivals(np.column_stack([fit.scores for fit in fits]))
    ends = np.cumsum([len(features), *map(len, pools)])
    is_insect = np.array([one.label != DEBRIS or one.rejected for one in named])
    on_whole_photos = np.array([one.whole_photo for one in named])
    missed = np.array([one.missed for one in named])
    given = Counter(one.label for one in examples if not one.rejected)
    known = {one.label: one for one in species}

    lessons = []
    for number, (label, fit) in enumerate(zip(labels, fits, strict=True)):
        of_named, of_unboxed, of_unnamed, _ = np.split(leading[:, number], ends)
        alike = _likeness(features[fit.own])
        hard = _look_alikes(features[fit.own], alike, features[fit.other & is_insect])
        least = _STRANGERS_IF_VARIED if alike < _UNIFORM else _STRANGERS_NAMED
        share = max(least, _STRANGERS_A_LOOK_ALIKE * min(hard, MAX_A_LABEL))
        floor = float(np.quantile(fit.scores[ends[-1] :], 1 - share))
        own, others, whole = of_named[fit.own], of_named[fit.other], on_whole_photos[fit.own]
        detected = 1 - float(missed[fit.own].mean())
        weight = min(1, MAX_A_LABEL / given[label]) * max(1, len(unboxed) / MAX_UNNAMED)
        scores = Scores(
            own,
            alike < _VARIED,
            detected,
            whole,
            others,
            hard,
            of_unboxed,
            of_unnamed,
            weight,
            floor,
        )
        threshold, progress = judge(scores, label in counted)
        if progress.reliable and label in unproven:
            advice = "Its bundle had not shown it to be reliable. Name some more of them."
            progress = replace(progress, reliable=False, advice=advice)
        meaning = known.get(label) or Species(label=label)
        passing = np.concatenate([of_named * fit.other, of_unboxed]) >= threshold
        confused = tuple(compress([*named, *sampled], passing))
        lessons.append(Lesson(meaning, fit.scorer, floor, threshold, progress, confused))
    return Lessons(tuple(lessons))


def _fit(label: str, named: list[Example], features: Floats, background: Floats) -> _Fit:
    """Fit one species, with scores that are shares of a typical example's."""
    own = np.array([one.label == label and not one.rejected for one in named])
    # To reject another name says nothing of this one.
    used = np.array([one.label == label or not one.rejected for one in named])
    groups = np.unique([one.group for one in named], return_inverse=True)[1]
    scorer, of_used, of_background = fit_scorer(
        features[used], own[used], _folds(groups[used], own[used]), background
    )
    of_named = np.zeros(len(named))
    of_named[used] = of_used
    typical = max(float(np.median(of_named[own])), _MIN_TYPICAL)
    scores = np.concatenate([of_named, of_background]) / typical
    return _Fit(Scorer(scorer.rows, scorer.weights / typical), own, used & ~own, scores)


def _likeness(own: Floats) -> float:
    """Return how alike two of a species' examples typically are."""
    return float(np.median((own @ own.T)[np.triu_indices(len(own), 1)])) if len(own) > 1 else 1


def _look_alikes(own: Floats, alike: float, others: Floats) -> int:
    """Count the other insects that are enough like the species to test it."""
    middle = own.mean(axis=0)
    bar = np.quantile(strangers() @ middle, _HARD)
    if alike < _UNIFORM:
        bar = max(bar, _HARD_IF_VARIED * alike)
    return int((others @ middle >= bar).sum())


def _folds(groups: Indices, own: Mask) -> Indices:
    """Leave out a card at a time, but of a card that has too many examples, one at a time."""
    too_many = np.bincount(groups, own)[groups] > _MAX_FOLD * own.sum()
    return np.where(too_many, groups.max() + 1 + np.arange(len(groups)), groups)


def _distinct(examples: list[Example]) -> list[Example]:
    """Keep each label's latest examples, and of several copies of a picture only the last."""
    by_label: dict[tuple[str | None, bool], list[Example]] = {}
    for one in examples:
        by_label.setdefault((one.label, one.rejected), []).append(one)
    kept = []
    for alike in by_label.values():
        latest = alike[-MAX_A_LABEL:]
        is_copy = np.triu(_rows(latest) @ _rows(latest).T > _COPY, 1).any(axis=1)
        kept += [latest[row] for row in np.flatnonzero(~is_copy)]
    return kept


def _rows(examples: Sequence[Example]) -> Floats:
    return np.array([one.features for one in examples], np.float32).reshape(-1, WIDTH)
