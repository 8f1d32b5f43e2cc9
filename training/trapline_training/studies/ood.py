"""Three scores of strangeness, along three axes: the classifier, the stranger, the fitting set."""

from typing import Any

import numpy as np

from trapline.arrays import Indices
from trapline.errors import ConfigError
from trapline_training.evaluation.scores import Mahalanobis, separation, strangeness
from trapline_training.studies.bench import Bench, Outputs, Tables, outputs

MODELS = ("mobilenetv3_large_100.ra_in1k", "resnet18.a1_in1k", "resnet50.a1_in1k")
# Longer training gives each network a range of accuracies.
STEPS = (40, 200)
# The paper's training: a linear head, cross-entropy and AdamW.
_TRAINING: dict[str, Any] = {
    "head": "linear",
    "logit_adjustment": 0,
    "balance": 0,
    "views": "simple",
    "crop_px": 96,
}
_DRAWS = 5


def study(bench: Bench) -> Tables:
    if not bench.strangers:
        raise ConfigError("this study needs one or more --strangers, the nearest kind first")
    shape = bench.settings(1, **_TRAINING)
    training, fitting, test = bench.known(shape)
    strangers = {name: bench.cut(photos, shape).crops for name, photos in bench.strangers.items()}
    nearest = next(iter(strangers))

    by_classifier, trained = [], []
    trials: list[dict[str, Any]] = [
        {"model": model, "steps": steps, **_TRAINING} for model in MODELS for steps in STEPS
    ]
    for trial in [*trials, {"steps": STEPS[-1], "crop_px": shape.crop_px}]:
        settings = bench.settings(**trial)
        network = bench.train(settings, training, fitting)
        fitted, known = outputs(network, fitting.crops), outputs(network, test.crops)
        distance = Mahalanobis(fitted.features, fitting.targets)
        figures = _compare(known, outputs(network, strangers[nearest]), distance)
        row = {"model": settings.model, "head": settings.head, "steps": settings.steps}
        accuracy = (known.logits.argmax(axis=1) == test.targets).mean()
        by_classifier.append({**row, "accuracy": accuracy, **figures})
        if trial in trials:
            validation = (fitted.logits.argmax(axis=1) == fitting.targets).mean()
            trained.append((validation, settings.model, network, fitted, known, distance))

    _, best, network, fitted, known, distance = max(trained, key=lambda one: one[0])
    others = {name: outputs(network, crops) for name, crops in strangers.items()}
    by_stranger = [
        {"strangers": name, "pictures": len(one.logits), **_compare(known, one, distance)}
        for name, one in others.items()
    ]
    by_balance = []
    for name, draws in _fitting_sets(training.targets, fitting.targets).items():
        fits = (Mahalanobis(fitted.features[rows], fitting.targets[rows]) for rows in draws)
        results = [_compare(known, others[nearest], fit) for fit in fits]
        means = {key: np.mean([result[key] for result in results]) for key in results[0]}
        by_balance.append({"fitting set": name, "insects": len(draws[0]), **means})
    return {
        f"By classifier: {len(test)} known insects against {nearest}": by_classifier,
        f"By kind of stranger, for {best}": by_stranger,
        f"By the fitting set's balance: the mean of {_DRAWS} draws, against {nearest}": by_balance,
    }


def _compare(known: Outputs, strangers: Outputs, distance: Mahalanobis) -> dict[str, Any]:
    ours, theirs = (strangeness(one.logits, distance(one.features)) for one in (known, strangers))
    results = {kind: separation(ours[kind], theirs[kind]) for kind in ours}
    return {f"{kind} {key}": results[kind][key] for key in ("auroc", "fpr95") for kind in results}


def _fitting_sets(training: Indices, targets: Indices) -> dict[str, list[Indices]]:
    """Draw sets of one size: balanced, with the training set's shares, and with random shares."""
    rng, available = np.random.default_rng(0), np.bincount(targets, minlength=training.max() + 1)
    # A species' later examples wait longer the smaller its share, and the first to come are taken.
    turn = np.zeros(len(targets))
    sets: dict[str, list[Indices]] = {"balanced": [], "natural": [], "random": []}
    for _ in range(_DRAWS):
        for target, count in enumerate(available):
            turn[targets == target] = rng.permutation(count) + 0.5
        shares = np.ones(len(available)), np.bincount(training), rng.random(len(available))
        for draws, share in zip(sets.values(), shares, strict=True):
            draws.append(np.argsort(turn / share[targets])[: len(targets) * 3 // 5])
    return sets
