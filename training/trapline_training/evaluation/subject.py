"""A bundle under test: its answers, its features, and what it was trained on."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from tqdm import tqdm

from trapline.arrays import Floats, Pixels
from trapline.bundle import CLASSIFIER, load_bundle
from trapline.labels.photos import LabelledPhoto
from trapline.runners import Runner
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.classify import decide
from trapline.vision.results import Name
from trapline.vision.vote import BATCH, vote
from trapline_training.classifier.examples import Examples, cut_examples
from trapline_training.data.labels import Vocabulary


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
        self._with_features = _with_head_input(bundle / CLASSIFIER)
        training = self.manifest.figures.get("training", {})
        self.sizes: dict[str, int] | None = training.get("examples")
        self.aliases: dict[str, str] = training.get("labels", {})
        self.seen = frozenset(training.get("photos", "").split())

    def cut(self, photos: Sequence[LabelledPhoto], vocabulary: Vocabulary) -> Examples:
        spec = self.manifest.classifier
        return cut_examples(photos, vocabulary, spec.crop_px, spec.crop_margin)

    def features(self, crops: Pixels) -> Floats:
        return np.concatenate([self._run(batch)[1] for batch in _batches(crops)])

    def answer(self, examples: Examples) -> Answers:
        logits, features, names = [], [], []
        for batch in tqdm(_batches(examples.crops), "naming", leave=False, disable=None):
            passes, plain_features = self._run(batch)
            logits.append(passes[:, 0])
            features.append(plain_features)
            evidence = vote(partial(self._reuse, batch, passes), batch, self.manifest.classifier)
            names += [decide(row, self.manifest) for row in np.column_stack(evidence)]
        return Answers(examples, np.concatenate(logits), np.concatenate(features), names)

    def _run(self, batch: Pixels) -> tuple[Floats, Floats]:
        """Return the logits of every pass, and the features of the one without dropout."""
        both, species = self._with_features(batch), len(self.manifest.species)
        return both[..., :species].copy(), both[:, 0, species:].copy()

    def _reuse(self, batch: Pixels, passes: Floats, asked: Pixels) -> Floats:
        """Run crops for the vote, but reuse the plain views, which have been run already."""
        return passes if np.shares_memory(asked, batch) else self.runner(asked)


def _batches(crops: Pixels) -> list[Pixels]:
    return [crops[start : start + BATCH] for start in range(0, len(crops), BATCH)]


def _with_head_input(graph_file: Path) -> Runner:
    """Load the classifier so that it returns its head's input features after the logits."""
    model = onnx.load(graph_file)
    products = [node for node in model.graph.node if node.op_type in ("MatMul", "Gemm")]
    # Another gate than energy adds products of its own, after the head.
    head = [node for node in products if "/score/" not in node.name][-1]
    parts, joined = [model.graph.output[0].name, head.input[0]], "logits_and_features"
    model.graph.node.append(onnx.helper.make_node("Concat", parts, [joined], axis=-1))
    model.graph.output[0].CopyFrom(onnx.helper.make_empty_tensor_value_info(joined))
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(model, path := Path(scratch, graph_file.name))
        return OnnxRunner(path)
