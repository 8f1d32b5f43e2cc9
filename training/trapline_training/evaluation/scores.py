"""Three scores of how strange an insect is, and how well each tells strangers from the known."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.metrics.pairwise import euclidean_distances

from trapline.arrays import Floats, Indices
from trapline.vision.gate import energy, shares

# Of the mean variance. There are often fewer examples than features.
RIDGE = 0.1


class Mahalanobis:
    """The squared distance to the nearest class mean, under one shared covariance."""

    def __init__(self, features: Floats, targets: Indices, ridge: float = RIDGE) -> None:
        features = features.astype(np.float64)
        classes, rows = np.unique(targets, return_inverse=True)
        means = np.array([features[targets == one].mean(axis=0) for one in classes])
        covariance = np.cov(features - means[rows], rowvar=False, bias=True)
        identity = np.eye(len(covariance))
        covariance += identity * ridge * max(covariance.diagonal().mean(), 1e-12)
        self.whitening = solve_triangular(cholesky(covariance), identity)
        self.means = means @ self.whitening

    def __call__(self, features: Floats) -> Floats:
        return euclidean_distances(features @ self.whitening, self.means, squared=True).min(axis=1)


def strangeness(logits: Floats, distances: Floats | None) -> dict[str, Floats]:
    """Return each kind of score for some insects. In each, higher is stranger."""
    scores = {
        "softmax": -shares(logits.astype(np.float64)).max(axis=1),
        "mahalanobis": distances,
        "energy": energy(logits),
    }
    return {name: values for name, values in scores.items() if values is not None}


def roc(known: Floats, strangers: Floats) -> tuple[Floats, Floats]:
    """Return the shares of strangers and of known insects that pass, at each threshold."""
    return roc_curve(*_as_positives(known, strangers), drop_intermediate=False)[:2]


def separation(known: Floats, strangers: Floats) -> dict[str, float]:
    false, true = roc(known, strangers)
    return {
        "auroc": float(roc_auc_score(*_as_positives(known, strangers))),
        "fpr95": float(false[np.searchsorted(true, 0.95)]),
    }


def _as_positives(known: Floats, strangers: Floats) -> tuple[Indices, Floats]:
    """Return labels and scores for scikit-learn, with the known insects as the positives."""
    return np.repeat([1, 0], [len(known), len(strangers)]), -np.concatenate([known, strangers])
