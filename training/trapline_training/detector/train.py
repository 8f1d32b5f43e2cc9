"""Train the detector with ultralytics' loss."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from ultralytics.utils.loss import v8DetectionLoss

from trapline.vision.boxes import centres
from trapline_training.data.library import Library
from trapline_training.detector.network import Detector
from trapline_training.detector.tiles import TileMaker
from trapline_training.fit import Batch, fit, read_checkpoint, training_device
from trapline_training.recipe import DetectorRecipe, Recipe


def train_detector(
    network: Detector, library: Library, recipe: Recipe, first: Path, finished: Path
) -> None:
    """Swarms make a step slower, so they join for a short second stage only."""
    settings = recipe.detector
    _fit(network, TileMaker(library, settings.tile_px), settings, recipe.seed, first)
    network.load_state_dict(read_checkpoint(first)["weights"])
    finish = {"steps": settings.finish_steps, "learning_rate": settings.learning_rate / 2}
    make_tile = TileMaker(library, settings.tile_px, extremes=True)
    _fit(network, make_tile, settings.model_copy(update=finish), recipe.seed + 1, finished)


def _fit(
    network: Detector, make_tile: TileMaker, settings: DetectorRecipe, seed: int, checkpoint: Path
) -> None:
    criterion = v8DetectionLoss(network.to(training_device()).yolo)

    def make_batch(rng: np.random.Generator) -> Batch:
        tiles, box_lists = zip(*(make_tile(rng) for _ in range(settings.batch)), strict=True)
        boxes = np.concatenate(box_lists) / settings.tile_px
        owners = np.repeat(np.arange(settings.batch), [len(each) for each in box_lists])
        return {
            "pixels": torch.from_numpy(np.stack(tiles)),
            "batch_idx": torch.from_numpy(owners).float(),
            "cls": torch.zeros(len(boxes)),
            "bboxes": torch.from_numpy(np.hstack([centres(boxes), boxes[:, 2:] - boxes[:, :2]])),
        }

    def loss_of(output: dict[str, Any], batch: Batch) -> Tensor:
        exact = {**output, "boxes": output["boxes"].float(), "scores": output["scores"].float()}
        return criterion(exact, batch)[0].sum() / settings.batch

    backbone = getattr(network.yolo, "stages", None) if settings.pretrained else None
    fit(network, make_batch, loss_of, settings, seed, checkpoint, backbone)
