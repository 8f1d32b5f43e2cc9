"""Named settings: the classifier's recipes, and the presets of a whole run."""

from typing import Any

_PLAIN_NETWORK = {
    "head": "linear",
    "frozen_stages": 0,
    "balance": 0,
    "logit_adjustment": 0,
    # A paper's recipe is the same on every device.
    "batches_per_step": 1,
}
# The long-tail paper's settings, which its baselines share.
_PLAIN = {
    **_PLAIN_NETWORK,
    "views": "simple",
    "optimiser": "adam",
    "schedule": "constant",
    "epochs": 10,
    "learning_rate": 1e-4,
    "weight_decay": 1e-4,
    "gradient_clip": 1.0,
    "dropout": 0.5,
    "keep": "best",
}
_IDA = {**_PLAIN, "balance": 1, "mixup_alpha": 0.1}

METHODS: dict[str, dict[str, Any]] = {
    "trapline": {},
    "plain": _PLAIN,
    "reweighted": {**_PLAIN, "reweight": True},
    "resampled": {**_PLAIN, "balance": 1},
    "ida": _IDA,
    "ida-cft": {**_IDA, "head_epochs": 100},
    "crop-paper": {
        **_PLAIN_NETWORK,
        "views": "paper",
        "schedule": "restarts",
        "epochs": 100,
        "weight_decay": 0.01,
        "label_smoothing": 0.1,
        "dropout": 0.3,
        "keep": "best",
    },
}

PRESETS: dict[str, dict[str, Any]] = {
    "full": {},
    "quick": {"detector": {"steps": 1200, "finish_steps": 300}, "classifier": {"steps": 1000}},
}
# The starter's detector needs only the second stage, and a gentler one.
TUNING = {"detector": {"steps": 0, "learning_rate": 2e-3}}
# What a preset chooses where no detector is handed on. From nothing, slim needs many steps.
PRESET_MODELS: dict[str, dict[str, Any]] = {
    "full": {},
    "quick": {"detector": {"model": "mobilenetv3"}},
}
