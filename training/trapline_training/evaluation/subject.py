"""A bundle under test: its answers, its features, and what it was trained on."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from tqdm import tqdm

from trapline.arrays import Floats, Pixels
from trapline.bundle import CLASSIFIER, load_bundle
from trapline.runners import Runner
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.classify import decide
from trapline.vision.results import Name
from trapline.vision.vote import BATCH, run_passes, vote
from trapline_training.classifier.examples import Examples, cut_examples
from trapline_training.data.labels import LabelledPhoto, Vocabulary


@dataclass(frozen=True)
class Answers:
    examples: Examples
    # Of one plain view.
    logits: Floats
    features: Floats
    # The trap's decision, after the gate and the vote.
    names: list[Name]


class Subject:
    def __init__(self, bundle: Path) -> None:
        self.folder, self.manifest = bundle, load_bundle(bundle).manifest
        self.runner = OnnxRunner(bundle / CLASSIFIER)
        self._features = _head_input(bundle / CLASSIFIER)
        training = self.manifest.figures.get("training", {})
        self.sizes: dict[str, int] | None = training.get("examples")
        self.aliases: dict[str, str] = training.get("labels", {})
        self.seen = frozenset(training.get("photos", "").split())

    def cut(self, photos: Sequence[LabelledPhoto], vocabulary: Vocabulary) -> Examples:
        spec = self.manifest.classifier
        return cut_examples(photos, vocabulary, spec.crop_px, spec.crop_margin)

    def features(self, crops: Pixels) -> Floats:
        return _plain_pass(self._features, crops)

    def answer(self, examples: Examples) -> Answers:
        crops, names = examples.crops, []
        for start in tqdm(range(0, len(crops), BATCH), "naming", leave=False, disable=None):
            evidence = vote(self.runner, crops[start : start + BATCH], self.manifest.classifier)
            names += [decide(row, self.manifest) for row in np.column_stack(evidence)]
        return Answers(examples, _plain_pass(self.runner, crops), self.features(crops), names)


def _plain_pass(runner: Runner, crops: Pixels) -> Floats:
    batches = (crops[start : start + BATCH] for start in range(0, len(crops), BATCH))
    return np.concatenate([run_passes(runner, batch)[:, 0].copy() for batch in batches])


def _head_input(graph_file: Path) -> Runner:
    """The graph, cut off before the product that gives the logits."""
    model = onnx.load(graph_file)
    products = [node for node in model.graph.node if node.op_type in ("MatMul", "Gemm")]
    # Another gate than energy adds products of its own, after the head.
    head = [node for node in products if "/score/" not in node.name][-1]
    model.graph.output[0].CopyFrom(onnx.helper.make_empty_tensor_value_info(head.input[0]))
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(model, path := Path(scratch, graph_file.name))
        return OnnxRunner(path)
