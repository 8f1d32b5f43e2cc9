"""Every recipe on one network and budget, and ours with each of its parts taken out."""

from typing import Any

from trapline.vision.gate import energy
from trapline_training.evaluation.scores import separation
from trapline_training.studies.bench import Bench, Tables, outputs

STEPS, CROP_PX = 500, 128
# Ten times the paper's rates, since its ten epochs are over ten times as many steps.
_RATES = {"learning_rate": 1e-3, "head_learning_rate": 1e-4}
_TRIALS: dict[str, dict[str, Any]] = {
    **{name: {"recipe": name, **_RATES} for name in ("plain", "reweighted", "resampled", "ida")},
    "ida-cft": {"recipe": "ida-cft", "head_steps": STEPS, **_RATES},
    "crop-paper": {"recipe": "crop-paper"},
    "trapline": {},
    "trapline, linear head": {"head": "linear"},
    "trapline, no logit adjustment": {"logit_adjustment": 0},
}
_SHOWN = ("accuracy", "head", "middle", "tail", "precision", "recall", "f1", "geometric_mean")


def study(bench: Bench) -> Tables:
    shape = bench.settings(STEPS, crop_px=CROP_PX)
    strangers = {name: bench.cut(photos, shape) for name, photos in bench.strangers.items()}
    rows = []
    for name, changes in _TRIALS.items():
        settings = bench.settings(STEPS, crop_px=CROP_PX, **changes)
        training, validation, test = bench.known(settings)
        network = bench.train(settings, training, validation)
        logits = outputs(network, test.crops).logits
        figures = bench.figures(test.targets, logits.argmax(axis=1), training)
        checked = outputs(network, validation.crops).logits.argmax(axis=1) == validation.targets
        row = {"recipe": name, "validation": checked.mean(), **{k: figures[k] for k in _SHOWN}}
        for kind, examples in strangers.items():
            theirs = energy(outputs(network, examples.crops).logits)
            row[f"energy AUROC, {kind}"] = separation(energy(logits), theirs)["auroc"]
        rows.append(row)
    return {f"Trained on {len(training)} insects and tested on {len(test)}": rows}
