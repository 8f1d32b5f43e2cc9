"""Train the peers' networks on a run's own photos.

They get Trapline's pasted tiles and crops, which teach more in the same time than plain slices do.
"""

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from ultralytics.nn.tasks import DetectionModel

from trapline_export.graphs import write_graph
from trapline_training.checkpoints import read_checkpoint
from trapline_training.classifier.crops import CropMaker
from trapline_training.classifier.examples import OUTLIER
from trapline_training.classifier.network import Classifier
from trapline_training.data.labels import Vocabulary
from trapline_training.data.library import Library
from trapline_training.detector.network import new_detector
from trapline_training.detector.train import DETECTOR, train_detector
from trapline_training.fit import Task, fit
from trapline_training.recipe import ClassifierRecipe, DetectorRecipe

_MOBILENET = {"model": "mobilenetv3_large_100.ra_in1k", "head": "linear", "frozen_stages": 2}
_YOLO = {"model": "yolo11n.yaml", "optimiser": "muon", "learning_rate": 4e-3}
# Tuned learns at a small scale. Stock goes on from its weights, on the photo's own pixels.
DETECTORS = {
    "tuned": DetectorRecipe(**_YOLO, steps=3000, finish_steps=1000),
    "stock": DetectorRecipe(**_YOLO, steps=0, finish_steps=800, tile_px=384, batch=4, min_scale=1),
}
CLASSIFIERS = {
    "stock": ClassifierRecipe(**_MOBILENET, crop_px=224, batch=16, steps=300, learning_rate=5e-4),
    "tuned": ClassifierRecipe(**_MOBILENET, crop_px=64, batch=32, steps=1500),
}


def train_peer(name, record, folder):
    """Write the files that it runs from. Finished checkpoints in the folder are only loaded."""
    folder.mkdir(parents=True, exist_ok=True)
    settings, labels = CLASSIFIERS[name], Vocabulary(record.recipe).labels
    recipe = record.recipe.model_copy(update={"detector": DETECTORS[name]})
    library = Library(record.photos().training, recipe)
    torch.manual_seed(recipe.seed)
    detector = new_detector(recipe.detector)
    if name == "stock":
        detector.load_state_dict(read_checkpoint(folder.parent / "tuned" / DETECTOR)["weights"])
    train_detector(detector, library, recipe, folder, finish_only=name == "stock")

    draw = CropMaker(library, settings, labels)

    def make_batch(rng):
        crops, targets = map(
            np.array, zip(*(draw(rng) for _ in range(settings.batch)), strict=True)
        )
        # With no gate, by-catch and debris are one more class.
        targets[targets == OUTLIER] = len(labels)
        return {"pixels": torch.from_numpy(crops), "targets": torch.from_numpy(targets)}

    classifier = Classifier(settings, len(labels) + 1, pretrained=True)
    task = Task(make_batch, lambda logits, batch: cross_entropy(logits, batch["targets"]))
    fit(classifier, task, settings, recipe.seed, folder / "classifier.pt")
    # Fresh ones, without the layers that training swaps in for its own speed.
    trained = detector.state_dict(), classifier.state_dict()
    detector, classifier = (
        new_detector(recipe.detector),
        Classifier(settings, len(labels) + 1, False),
    )
    for network, weights in zip((detector, classifier), trained, strict=True):
        network.eval().load_state_dict(weights)
    if name == "tuned":
        write_graph(detector, folder / "yolo.onnx", recipe.detector.tile_px, any_size=True)
        write_graph(classifier, folder / "mobilenet.onnx", settings.side_px, any_size=False)
    else:
        # SAHI needs a plain ultralytics model.
        yolo = DetectionModel(detector.architecture, verbose=False)
        yolo.load_state_dict(detector.yolo.state_dict())
        torch.save({"model": yolo, "train_args": {}}, folder / "yolo.pt")
        torch.save(classifier.backbone.state_dict(), folder / "mobilenet.pt")
