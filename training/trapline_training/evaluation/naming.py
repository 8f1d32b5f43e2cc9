"""How well known insects are told apart, and whether confidence means what it says."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import gmean
from sklearn import metrics

from trapline.arrays import Floats, Indices, Mask
from trapline_training.evaluation.intervals import share

# Training examples: a tail class has fewer than the first, and a head class at least the second.
TAIL_UNDER, HEAD_FROM = 10, 50
_BINS = 10


def naming_figures(
    truth: Indices, given: Indices, labels: Sequence[str], sizes: Sequence[int]
) -> dict[str, Any]:
    """Measure naming, with means over the species shown. `sizes` counts training examples."""
    shown, right = np.unique(truth), truth == given
    precision, recall, f1, support = metrics.precision_recall_fscore_support(
        truth, given, labels=shown, zero_division=0
    )
    with warnings.catch_warnings():
        # It warns of a single species.
        warnings.simplefilter("ignore")
        confusion = metrics.confusion_matrix(truth, given, labels=range(len(labels)))
    bands = np.digitize(sizes, [TAIL_UNDER, HEAD_FROM])[truth]
    return {
        "accuracy": share(int(right.sum()), len(truth)),
        "precision": precision.mean(),
        "recall": recall.mean(),
        "f1": f1.mean(),
        "geometric_mean": gmean(recall) if recall.all() else 0.0,
        "kappa": _kappa(truth, given),
        **{
            name: share(int(right[bands == band].sum()), int((bands == band).sum()))
            for band, name in enumerate(("tail", "middle", "head"))
        },
        "species": {
            labels[target]: dict(zip(("precision", "recall", "f1", "examples"), row, strict=True))
            for target, *row in zip(shown, precision, recall, f1, support, strict=True)
        },
        "confusion": confusion,
    }


def _kappa(truth: Indices, given: Indices) -> float | None:
    """Return Cohen's kappa, or None with one species, where it is undefined."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        kappa = metrics.cohen_kappa_score(truth, given)
    return None if np.isnan(kappa) else kappa


def calibration(confidence: Floats, right: Mask) -> dict[str, Any]:
    """Return the expected calibration error, and the bins that it is made of."""
    places = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    bins = [
        {
            "confidence": confidence[rows].mean(),
            "accuracy": right[rows].mean(),
            "insects": rows.sum(),
        }
        for rows in (places == place for place in np.unique(places))
    ]
    gaps = sum(one["insects"] * abs(one["confidence"] - one["accuracy"]) for one in bins)
    return {"expected_error": gaps / len(right), "bins": bins}


def vote_figures(votes: Floats, truth: Indices, labels: Sequence[str]) -> dict[str, Any]:
    confidence, right = votes.max(axis=1), votes.argmax(axis=1) == truth
    bands = {
        "named": confidence >= 0.85,
        "best_guess": (confidence >= 0.5) & (confidence < 0.85),
        "taxon_only": confidence < 0.5,
    }
    return {
        "accuracy": share(int(right.sum()), len(right)),
        "kappa": _kappa(truth, votes.argmax(axis=1)),
        "mean_confidence": confidence.mean(),
        "bands": {
            name: share(int(right[rows].sum()), int(rows.sum())) for name, rows in bands.items()
        },
        "species": {labels[one]: confidence[truth == one].mean() for one in np.unique(truth)},
        "calibration": calibration(confidence, right),
    }


def accuracy_by_abstention(strangeness: Floats, right: Mask) -> list[dict[str, float]]:
    """Return the accuracy on what is left as more and more of the strangest are abstained on."""
    accuracy = np.cumsum(right[np.argsort(strangeness, kind="stable")]) / np.arange(
        1, len(right) + 1
    )
    kept = np.unique(np.ceil(np.linspace(0.1, 1, 19) * len(right)).astype(int))[::-1]
    return [{"abstained": 1 - n / len(right), "accuracy": accuracy[n - 1]} for n in kept]
