"""The 100-pass confidence protocol, against which the trap's quick vote is measured."""

import copy
from collections.abc import Callable
from typing import Literal

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from trapline.arrays import Floats, Pixels
from trapline.vision.vote import ROUND_VIEWS, view
from trapline_training.classifier.network import DROPOUT, Classifier

PASSES = 100
_ODDS = 0.1
# trap: label-preserving views. paper: its table of augmentations, some of which change the label.
Views = Literal["trap", "paper"]
# head: where the network was trained with it. everywhere: after each weight layer.
Dropout = Literal["head", "everywhere"]


@torch.no_grad()
def full_vote(network: Classifier, crops: Pixels, views: Views, dropout: Dropout) -> Floats:
    """Return each crop's share of the passes for every species."""
    network = _with_dropout(network, dropout)
    votes = []
    for crop in crops:
        seed = int(crop.sum()) + 1
        rng = np.random.default_rng(seed)
        passes = [
            view(crop, ROUND_VIEWS + number, rng)
            if views == "trap"
            else _paper_view(crop, crops[rng.integers(len(crops))], rng)
            for number in range(PASSES)
        ]
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            logits = network(torch.from_numpy(np.stack(passes)))
        votes.append(np.bincount(logits.argmax(dim=1), minlength=logits.shape[1]) / PASSES)
    return np.array(votes)


def _with_dropout(network: Classifier, dropout: Dropout) -> Classifier:
    def drop(values: Tensor) -> Tensor:
        return nn.functional.dropout(values, DROPOUT)

    network = copy.deepcopy(network).eval()
    head = network.backbone.get_classifier()
    head.register_forward_pre_hook(lambda _, inputs: drop(*inputs))
    for layer in network.modules() if dropout == "everywhere" else ():
        if isinstance(layer, nn.Conv2d | nn.Linear) and layer is not head:
            layer.register_forward_hook(lambda _, __, output: drop(output))
    return network


def _paper_view(crop: Pixels, other: Pixels, rng: np.random.Generator) -> Pixels:
    side = len(crop)

    def window() -> tuple[slice, slice]:
        size = round(side * np.sqrt(rng.uniform(0.02, 0.33)))
        top, left = rng.integers(0, side - size, 2)
        return slice(top, top + size), slice(left, left + size)

    def cover(pixels: Pixels, source: Pixels) -> Pixels:
        pixels, where = pixels.copy(), window()
        pixels[where] = source[where]
        return pixels

    def bend(pixels: Pixels) -> Pixels:
        shift = cv2.resize(rng.normal(0, 0.04 * side, (3, 3, 2)), (side, side), None, 0, 0, 2)
        grid = (np.dstack(np.meshgrid(range(side), range(side))) + shift).astype(np.float32)
        return cv2.remap(pixels, grid[..., 0], grid[..., 1], 1, borderMode=cv2.BORDER_REPLICATE)

    def zoom(pixels: Pixels) -> Pixels:
        top, left = rng.integers(0, side // 4, 2)
        return cv2.resize(pixels[top:, left:][: side * 3 // 4, : side * 3 // 4], (side, side))

    changes: list[Callable[[Pixels], Pixels]] = [
        lambda p: cv2.transform(p, np.diag(rng.uniform(0.9, 1.1) * rng.uniform(0.9, 1.1, 3))),
        lambda p: p[..., rng.permutation(3)],
        lambda p: (p + rng.normal(0, 10, p.shape)).clip(0, 255).astype(np.uint8),
        lambda p: cv2.medianBlur(p, 3),
        lambda p: cv2.addWeighted(p, 1.5, cv2.GaussianBlur(p, (3, 3), 0), -0.5, 0),
        bend,
        zoom,
        lambda p: cover(p, np.zeros_like(p)),
        lambda p: cover(p, other),
    ]
    pixels = view(crop, int(rng.integers(ROUND_VIEWS)), rng)
    for change in changes:
        if rng.random() < _ODDS:
            pixels = change(np.ascontiguousarray(pixels))
    return pixels
