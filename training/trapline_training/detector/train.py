"""Train the detector with ultralytics' loss."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from ultralytics.utils.loss import v8DetectionLoss
from ultralytics.utils.tal import make_anchors

from trapline.vision.boxes import centres
from trapline_training import ranks
from trapline_training.data.library import Library
from trapline_training.detector.network import Detector
from trapline_training.detector.tiles import TileMaker
from trapline_training.fit import Batch, Task, fit
from trapline_training.recipe import DetectorRecipe, Recipe

DETECTOR, FIRST_STAGE = "detector.pt", "detector-first.pt"
_PRETRAINED_PACE = 0.3
# A logit that costs nothing as background.
_NO_INSECT = -20.0
# Swarms hold most of a batch's boxes, and would drown the real insects if each box counted alike.
_SWARM_BOXES, _SWARM_WEIGHT = 40, 0.45
# A box's target score is raised to the power of the first over its length, down to the second.
_SMALL_PX, _LEAST_POWER = 14, 0.3


def train_detector(
    network: Detector, library: Library, recipe: Recipe, folder: Path, finish_only: bool
) -> None:
    """Swarms make a step slower, so most of them join for the second stage only."""
    settings = recipe.detector
    if not finish_only:
        first = settings.model_copy(update={"keep": "last"})
        _fit(network, library, first, recipe.seed, folder / FIRST_STAGE, extremes=False)
    finish = {
        "steps": settings.finish_steps,
        "learning_rate": settings.learning_rate / 2,
        "schedule": "cosine",
    }
    second = settings.model_copy(update=finish)
    _fit(network, library, second, recipe.seed + 1, folder / DETECTOR, extremes=True)


def _fit(
    network: Detector,
    library: Library,
    settings: DetectorRecipe,
    seed: int,
    checkpoint: Path,
    extremes: bool,
) -> None:
    make_tile = TileMaker(library, settings.tile_px, extremes)
    criterion = v8DetectionLoss(network.to(ranks.device()).yolo)
    criterion.assigner.register_forward_hook(_raise_large_targets)

    def make_batch(rng: np.random.Generator) -> Batch:
        tiles, box_lists, masks = zip(*(make_tile(rng) for _ in range(settings.batch)), strict=True)
        boxes = np.concatenate(box_lists) / settings.tile_px
        owners = np.repeat(np.arange(settings.batch), [len(each) for each in box_lists])
        return {
            "pixels": torch.from_numpy(np.stack(tiles)),
            "ignored": torch.from_numpy(np.stack(masks)),
            "batch_idx": torch.from_numpy(owners).float(),
            "cls": torch.zeros(len(boxes)),
            "bboxes": torch.from_numpy(np.hstack([centres(boxes), boxes[:, 2:] - boxes[:, :2]])),
        }

    def loss_of(output: dict[str, Any], batch: Batch) -> Tensor:
        scores = without_ignored(output, criterion.stride, batch["ignored"])
        owners = batch["batch_idx"].long()
        swarms = (owners.bincount(minlength=len(scores)) > _SWARM_BOXES) & extremes
        losses = []
        for tiles, weight in ((~swarms, 1.0), (swarms, _SWARM_WEIGHT)):
            if tiles.any():
                answers = {
                    **output,
                    "boxes": output["boxes"][tiles].float(),
                    "scores": scores[tiles],
                }
                labels = {**batch, "batch_idx": (tiles.cumsum(0) - 1)[owners].float()}
                labels = {key: labels[key][tiles[owners]] for key in ("batch_idx", "cls", "bboxes")}
                losses.append(weight * criterion(answers, labels)[0].sum() / tiles.sum())
        return torch.stack(losses).sum()

    backbone = getattr(network.yolo, "stages", None) if settings.pretrained else None
    paces = dict.fromkeys(backbone.parameters() if backbone else (), _PRETRAINED_PACE)
    fit(network, Task(make_batch, loss_of, paces), settings, seed, checkpoint)


def _raise_large_targets(_: object, __: object, assigned: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Ask for a high score on a large insect, even where its box fits only loosely.

    ultralytics' target falls steeply with the fit, which legs and wings make a matter of chance,
    so a plain fly would score less than a glint. Small insects need that fall to part in a swarm.
    """
    labels, boxes, scores, *rest = assigned
    length = (boxes[..., 2:] - boxes[..., :2]).amax(dim=-1, keepdim=True).clamp(min=_SMALL_PX)
    return labels, boxes, scores ** (_SMALL_PX / length).clamp(min=_LEAST_POWER), *rest


def without_ignored(output: dict[str, Any], strides: Tensor, ignored: Tensor) -> Tensor:
    """Return the head's scores, with a constant in place of those that lie on the masks."""
    anchors, anchor_strides = make_anchors(output["feats"], strides)
    columns, rows = (anchors * anchor_strides).long().T
    return output["scores"].float().masked_fill(ignored[:, None, rows, columns] > 0, _NO_INSECT)
