"""The 100-pass confidence protocol, against which the trap's quick vote is measured."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from tqdm import tqdm

from trapline.arrays import Floats, Pixels
from trapline.runners import Runner
from trapline.vision.vote import BATCH, ROUND_VIEWS, view
from trapline_training.classifier.views import paper_view

PASSES = 100
# trap: label-preserving views. paper: its table of augmentations, some of which change the label.
Views = Literal["trap", "paper"]
# Views and a seed in; each view's logits under dropout out.
Sampler = Callable[[Pixels, int], Floats]


def full_vote(sample: Sampler, crops: Pixels, views: Views) -> Floats:
    """Return each crop's share of the passes for every species."""
    votes = []
    for crop in tqdm(crops, desc="voting", unit="insect", leave=False, disable=None):
        seed = int(crop.sum()) + 1
        rng = np.random.default_rng(seed)
        passes = [
            view(crop, ROUND_VIEWS + number, rng)
            if views == "trap"
            else paper_view(crop, crops[rng.integers(len(crops))], rng)
            for number in range(PASSES)
        ]
        logits = sample(np.stack(passes), seed)
        votes.append(np.bincount(logits.argmax(axis=1), minlength=logits.shape[1]) / PASSES)
    return np.array(votes)


def graph_sampler(runner: Runner) -> Sampler:
    """Each view takes one of a bundle's dropout masks."""

    def sample(views: Pixels, seed: int) -> Floats:
        batches = (views[start : start + BATCH] for start in range(0, len(views), BATCH))
        logits = np.concatenate([runner(batch) for batch in batches])
        masks = np.random.default_rng(seed).integers(1, logits.shape[1], len(views))
        return logits[np.arange(len(views)), masks]

    return sample
