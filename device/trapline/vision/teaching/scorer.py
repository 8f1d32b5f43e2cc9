"""Score how like one species an insect is, by kernel ridge regression on its features.

The species' examples have the target 1, and all else has 0. The score also falls to 0 far from
every example, so what is like nothing that was seen is like no species.
"""

from typing import NamedTuple

import numpy as np

from trapline.arrays import Floats, Indices, Mask

SHARPNESS = 2.0
# How loosely a target is held. Nobody has named the background, so its zeros are in doubt.
_NAMED_NOISE, _FIRST_BACKGROUND_NOISE, _BACKGROUND_NOISE = 0.15, 2.0, 0.2
# Background that scores above this share of a typical example may be the species itself.
_SUSPECT = 0.6
# Another species takes this much of what it scores above the second number.
_RIVAL, _NO_RIVAL = 0.5, 0.2
# These bound the time that a species takes, however much has been named.
_MAX_OWN, _MAX_OTHERS, _MAX_BACKGROUND = 150, 150, 200


class Scorer(NamedTuple):
    rows: Floats
    weights: Floats

    def __call__(self, features: Floats) -> Floats:
        return kernel(features, self.rows) @ self.weights


def kernel(first: Floats, second: Floats) -> Floats:
    return np.exp(SHARPNESS * (first @ second.T - 1))


def beyond_rivals(scores: Floats) -> Floats:
    """Keep only the best score of each row, less a part of the next best."""
    second, best = np.sort(np.pad(scores, ((0, 0), (1, 0))), axis=1)[:, -2:].T[..., None]
    return (scores == best) * (scores - _RIVAL * (second - _NO_RIVAL).clip(0))


def fit_scorer(
    named: Floats, own: Mask, folds: Indices, background: Floats
) -> tuple[Scorer, Floats, Floats]:
    """Return the scorer, and the scores of `named` and `background` as if it had not seen them.

    The rows of one fold are left out together. The background may hold the species too, so a
    first fit, which trusts it less, finds the rows that must not be taken for other insects.
    """
    features = np.concatenate([named, background])
    is_named = np.arange(len(features)) < len(named)
    targets = np.concatenate([own, np.zeros(len(background), bool)])
    folds = np.concatenate([folds, folds.max() + 1 + np.arange(len(background))])
    own_rows = spread(np.flatnonzero(targets), _MAX_OWN)

    def fit(rows: Indices, noise: float) -> tuple[Scorer, Floats]:
        noises = np.where(is_named[rows], _NAMED_NOISE, noise)
        scorer, held_out = _regress(features[rows], targets[rows], noises, folds[rows])
        scores = scorer(features)
        scores[rows] = held_out
        return scorer, scores

    def most_alike(among: Mask, likeness: Floats, number: int) -> Indices:
        return np.flatnonzero(among)[np.argsort(-likeness[among], kind="stable")[:number]]

    likeness = features @ features[own_rows].mean(axis=0)
    rows = np.concatenate([own_rows, most_alike(is_named & ~targets, likeness, _MAX_OTHERS)])
    sample = spread(np.flatnonzero(~is_named), _MAX_BACKGROUND)
    scores = fit(np.concatenate([rows, sample]), _FIRST_BACKGROUND_NOISE)[1]
    unlike = ~is_named & (scores < _SUSPECT * np.median(scores[own_rows]))
    half = _MAX_BACKGROUND // 2
    sample = np.union1d(most_alike(unlike, scores, half), spread(np.flatnonzero(unlike), half))
    scorer, scores = fit(np.concatenate([rows, sample]), _BACKGROUND_NOISE)
    return scorer, scores[is_named], scores[~is_named]


def _regress(rows: Floats, targets: Mask, noises: Floats, folds: Indices) -> tuple[Scorer, Floats]:
    """Also return each row's score without its fold, which needs no second fit."""
    inverse = np.linalg.inv(kernel(rows, rows) + np.diag(noises))
    weights = inverse @ targets
    errors = weights / inverse.diagonal()
    for fold in np.flatnonzero(np.bincount(folds) > 1):
        inside = folds == fold
        errors[inside] = np.linalg.solve(inverse[np.ix_(inside, inside)], weights[inside])
    return Scorer(rows, weights.astype(np.float32)), targets - errors


def spread(rows: Indices, number: int) -> Indices:
    """Return at most `number` of the rows, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(number, len(rows))).astype(int)]
