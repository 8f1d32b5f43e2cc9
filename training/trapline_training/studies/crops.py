"""The box against a wide window around it, by the crop paper's recipe and vote."""

import itertools
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from trapline.errors import ConfigError
from trapline_training.classifier.protocol import full_vote
from trapline_training.data.groups import group_numbers
from trapline_training.evaluation.naming import vote_figures
from trapline_training.evaluation.torch_passes import torch_sampler
from trapline_training.recipe import CROP_MARGIN
from trapline_training.studies.bench import Bench, Tables, outputs

MODELS = ("mobilenetv3_large_100.ra_in1k", "resnet18.a1_in1k", "efficientnet_b4.ra2_in1k")
MARGINS = {"box": CROP_MARGIN, "window": 6.0}
_TRAINING: dict[str, Any] = {"recipe": "crop-paper", "steps": 100, "batch": 32, "crop_px": 64}
# Each of the first few fifths is tested in turn; the next validates, and the other three train.
_PARTS, _TESTED = 5, 3
_VOTED_A_PART = 20


def study(bench: Bench) -> Tables:
    if not all(photo.is_card for photo in bench.photos):
        raise ConfigError("this study needs cards, to cut wide windows from")
    groups = dict(zip(bench.photos, group_numbers(bench.photos), strict=True))
    rows = []
    for model, (view, margin) in itertools.product(MODELS, MARGINS.items()):
        settings = bench.settings(model=model, crop_margin=margin, **_TRAINING)
        examples = bench.cut(bench.photos, settings).known
        owners = [groups[photo] for photo, _ in examples.sources]
        if len(set(owners)) < _PARTS:
            raise ConfigError(f"this study needs {_PARTS} or more cards with known insects")
        splitter = StratifiedGroupKFold(_PARTS, shuffle=True, random_state=bench.recipe.seed)
        fifths = [held for _, held in splitter.split(owners, examples.targets, owners)]
        truth, given, voted, votes = [], [], [], []
        for turn in range(_TESTED):
            tested, validated, *rest = fifths[turn:] + fifths[:turn]
            training, test = examples.take(np.concatenate(rest)), examples.take(tested)
            network = bench.train(settings, training, examples.take(validated))
            truth.append(test.targets)
            given.append(outputs(network, test.crops).logits.argmax(axis=1))
            some = test.take(np.random.default_rng(0).permutation(len(test))[:_VOTED_A_PART])
            voted.append(some.targets)
            votes.append(full_vote(torch_sampler(network, "head"), some.crops, "paper"))
        figures = bench.figures(np.concatenate(truth), np.concatenate(given), examples)
        vote = vote_figures(np.concatenate(votes), np.concatenate(voted), bench.vocabulary.labels)
        rows.append(
            {
                "model": settings.model,
                "view": view,
                **{key: figures[key] for key in ("accuracy", "kappa", "f1")},
                "mean confidence": vote["mean_confidence"],
            }
        )
    counts = sum(map(len, truth)), vote["accuracy"]["of"]
    return {"Tested on {} insects of other cards; confidence is over {}".format(*counts): rows}
