"""How fast each network trains, and how long its device waits for data: under 10% on a GPU.

python tests/benchmarks/training_speed.py [--steps N] [--every N]

It trains the default recipe's networks from random weights on the starter's cards: on a GPU for the
recipe's own steps, and on a CPU for 20. For the detector that is the second stage, whose tiles cost
the most. It also prints how many workers a given pace of a GPU would need.
"""

import argparse
import logging
import math
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from loading import starter_cards
from tabulate import tabulate

from trapline_training import fit, ranks
from trapline_training.classifier.crops import CropMaker
from trapline_training.classifier.examples import Examples
from trapline_training.classifier.network import Classifier
from trapline_training.classifier.train import train_classifier
from trapline_training.cores import own_cores
from trapline_training.data.labels import Vocabulary
from trapline_training.data.library import Library
from trapline_training.detector.network import new_detector
from trapline_training.detector.tiles import TileMaker
from trapline_training.detector.train import train_detector
from trapline_training.recipe import ClassifierRecipe, DetectorRecipe
from trapline_training.timing import Throughput

CPU_STEPS, TILES, CROPS = 20, 400, 2000
GPU_PACES = 1000, 3000, 10_000


class LastThroughput(logging.Handler):
    """Keeps the figures that training logs at each checkpoint."""

    def emit(self, record):
        for one in record.args:
            if isinstance(one, Throughput):
                self.figures = one


def composed_per_s(make, number):
    """Return how many examples one worker composes in a second of its own."""
    start = time.process_time()
    for seed in range(number):
        make(np.random.default_rng(seed))
    return number / (time.process_time() - start)


def row(name, figures, composed):
    workers = (math.ceil(pace / composed) for pace in GPU_PACES)
    return name, figures.examples_per_s, f"{figures.waiting:.0%}", composed, *workers


def rows(photos, recipe, folder):
    library, labels = Library(photos, recipe), Vocabulary(recipe).labels
    fit.log.addHandler(logged := LastThroughput())
    train_detector(new_detector(recipe.detector), library, recipe, folder, finish_only=True)
    tiles = TileMaker(library, recipe.detector.tile_px, extremes=True)
    yield row("Detector", logged.figures, composed_per_s(tiles, TILES))
    classifier = Classifier(recipe.classifier, len(labels), pretrained=False)
    crops = CropMaker(library, recipe.classifier, labels)
    # With scenes to compose, the examples give only the species' sizes.
    sizes = Examples(np.zeros((len(labels), 1, 1, 3), np.uint8), np.arange(len(labels)), labels)
    train_classifier(classifier, recipe.classifier, sizes, sizes, recipe.seed, folder, crops)
    yield row("Classifier", logged.figures, composed_per_s(crops, CROPS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, help="of each network")
    parser.add_argument("--every", type=int, default=1, help="take every Nth card")
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    fit.log.setLevel(logging.INFO)
    on_gpu = ranks.device().type == "cuda"
    detector, classifier = DetectorRecipe(), ClassifierRecipe()
    if steps := args.steps or (None if on_gpu else CPU_STEPS):
        detector, classifier = DetectorRecipe(finish_steps=steps), ClassifierRecipe(steps=steps)
    photos, recipe = starter_cards()
    recipe = recipe.model_copy(update={"detector": detector, "classifier": classifier})
    with tempfile.TemporaryDirectory() as scratch:
        table = list(rows(photos[:: args.every], recipe, Path(scratch)))
    device = torch.cuda.get_device_name() if on_gpu else "No GPU, so the target cannot be checked"
    print(f"{device}. Cores: {own_cores()}.")
    header = ["Network", "Examples a second", "Waiting for data", "One worker composes"]
    header += [f"Workers for {pace:,} a second" for pace in GPU_PACES]
    print(tabulate(table, header, "github", floatfmt=".0f"))
