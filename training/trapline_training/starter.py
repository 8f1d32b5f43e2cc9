"""The starter's networks, recovered from the graphs that ship, for a run to begin with."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from trapline.bundle import CLASSIFIER, DETECTOR, STARTER, load_bundle
from trapline.errors import BundleError
from trapline.runners.onnx_runtime import OnnxRunner
from trapline_training.classifier.network import Classifier
from trapline_training.detector.network import Detector, new_detector
from trapline_training.recipe import SLIM_DETECTOR, ClassifierRecipe, DetectorRecipe
from trapline_training.recovery import load_graph

# What `--from` is given to start from the starter, and what the run then records.
STARTER_RUN = Path("starter")
STARTER_CLASSIFIER = ClassifierRecipe(model="mobilenetv3_large_100.ra_in1k", head="linear")


def starter_detector() -> Detector:
    detector = new_detector(DetectorRecipe(model=SLIM_DETECTOR))
    load_graph(detector, STARTER / DETECTOR)
    _check(detector, STARTER / DETECTOR, 256)
    return detector


def starter_classifier() -> tuple[Classifier, list[str]]:
    """Return the classifier, and the species of its outputs."""
    manifest = load_bundle(STARTER).manifest
    classifier = Classifier(STARTER_CLASSIFIER, len(manifest.species), pretrained=False)
    load_graph(classifier, STARTER / CLASSIFIER, prefix="classifier.")
    _check(classifier, STARTER / CLASSIFIER, manifest.classifier.crop_px)
    return classifier, manifest.labels


@torch.no_grad()
def _check(network: nn.Module, graph: Path, side_px: int) -> None:
    """Refuse a recovered network that does not answer as its graph does."""
    pixels = np.random.default_rng(0).integers(100, 200, (1, side_px, side_px, 3), np.uint8)
    actual, expected = network.eval()(torch.from_numpy(pixels)).numpy(), OnnxRunner(graph)(pixels)
    if isinstance(network, Classifier):
        # The graph's first pass is the one without dropout.
        expected = expected[:, 0]
    if not np.allclose(actual, expected, rtol=1e-3, atol=5e-3):
        raise BundleError(f"the weights of {graph} cannot be recovered; install Trapline again")
