"""Join the feature network and the species' scorers to the classifier's graph."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, helper, numpy_helper, parser

from trapline.arrays import Floats
from trapline.vision.teaching.features import MARGIN, NETWORK, SIDE_PX, WIDTH
from trapline.vision.teaching.scorer import SHARPNESS, Scorer

# The energy rises by this much for each unit of score under the cut, up to the most.
STEEPNESS, MOST_ENERGY = 200.0, 30.0
# Logits are multiplied by this before a softmax, which then picks the likeliest species.
WINNING = 100.0

# The operators are ones that TensorRT reads. Its Resize takes no bytes, hence the first Cast.
_SHRINK = """shrink (uint8[batch, side, side, 3] pixels) => (float[batch, y, x, 3] small) {
    floats = Cast <to = 1> (pixels)
    middle = Slice (floats, starts, ends, axes)
    planes = Transpose <perm = [0, 3, 1, 2]> (middle)
    scaled = Resize <mode = "linear"> (planes, , scales)
    small = Transpose <perm = [0, 2, 3, 1]> (scaled)
}"""
_PENALISE = """penalise (float[batch, width] features, float[batch, passes, species] logits)
    => (float[batch, passes, species] output) {
    products = MatMul (features, rows)
    distances = Sub (products, sharpness)
    likeness = Exp (distances)
    scores = MatMul (likeness, weights)
    shortfall = Sub (cuts, scores)
    penalties = Clip (shortfall, least, most)
    plain = Gather <axis = 1> (logits, first)
    sharpened = Mul (plain, winning)
    winner = Softmax <axis = 1> (sharpened)
    parts = Mul (winner, penalties)
    penalty = ReduceSum (parts, second)
    shift = Unsqueeze (penalty, second)
    output = Sub (logits, shift)
}"""

# An evaluation finds the classifier's head as the last product without this in its name.
_PREFIX = "/score/"
# The tensors that link the parts.
_SMALL, _FEATURES, _LOGITS = (_PREFIX + name for name in ("small", "features", "logits"))


def write_describer(classifier: onnx.ModelProto, side_px: int, margin: float, path: Path) -> None:
    """Write the feature network, behind steps that make its input from the classifier's."""
    rim = max(0, round(side_px * (1 - MARGIN / margin) / 2))
    # Resize rounds a side down, so a little is added.
    scale = (SIDE_PX + 0.01) / (side_px - 2 * rim)
    bounds = {"starts": [rim] * 2, "ends": [side_px - rim] * 2, "axes": [1, 2]}
    shrink = _parsed(_SHRINK, {**bounds, "scales": [1, 1, scale, scale]})
    parts = [
        _renamed(shrink, "shrink/", pixels="pixels", small=_SMALL),
        _renamed(onnx.load(NETWORK).graph, "network/", pixels=_SMALL, output=_FEATURES),
    ]
    features = helper.make_tensor_value_info(_FEATURES, onnx.TensorProto.FLOAT, ["batch", WIDTH])
    _write(parts, classifier, features, path)


def write_gated(
    classifier: onnx.ModelProto,
    describer: Path,
    scorers: Sequence[Scorer],
    cuts: Floats,
    path: Path,
) -> None:
    """Write a graph with the classifier's input and output, and both gates."""
    # The species share most of the strangers that they were fitted against.
    every_row = np.concatenate([scorer.rows for scorer in scorers])
    rows, places = np.unique(every_row, axis=0, return_inverse=True)
    owners = np.repeat(range(len(scorers)), [len(scorer.rows) for scorer in scorers])
    weights = np.zeros((len(rows), len(scorers)))
    np.add.at(weights, (places.ravel(), owners), np.concatenate([one.weights for one in scorers]))
    constants = {
        "rows": SHARPNESS * rows.T,
        "sharpness": SHARPNESS,
        "weights": STEEPNESS * weights,
        "cuts": STEEPNESS * cuts,
        "least": 0.0,
        "most": MOST_ENERGY,
        "winning": WINNING,
        "first": 0,
        "second": [1],
    }
    links = {"features": _FEATURES, "logits": _LOGITS, "output": "output"}
    parts = [
        _renamed(classifier.graph, None, output=_LOGITS),
        onnx.load(describer).graph,
        _renamed(_parsed(_PENALISE, constants), "penalise/", **links),
    ]
    _write(parts, classifier, classifier.graph.output[0], path)


def _parsed(text: str, constants: Mapping[str, object]) -> GraphProto:
    graph = parser.parse_graph(text)
    for node in graph.node:
        node.name = node.output[0]
    for name, value in constants.items():
        array = np.asarray(value)
        typed = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        graph.initializer.append(numpy_helper.from_array(typed, name))
    return graph


def _renamed(graph: GraphProto, part: str | None, **links: str) -> GraphProto:
    """Put a part's name before all of a graph's names in place, except those that link parts."""
    prefix = _PREFIX + part if part else ""
    for node in graph.node:
        for names in (node.input, node.output):
            # An optional input that is left out has the empty name.
            names[:] = [name and links.get(name, prefix + name) for name in names]
        node.name = prefix + node.name
    for tensor in graph.initializer:
        tensor.name = prefix + tensor.name
    return graph


def _write(
    parts: Sequence[GraphProto], like: onnx.ModelProto, output: onnx.ValueInfoProto, path: Path
) -> None:
    """Write parts as one graph, with the input and the versions of another model."""
    nodes = [node for part in parts for node in part.node]
    weights = [tensor for part in parts for tensor in part.initializer]
    graph = helper.make_graph(nodes, like.graph.name, like.graph.input, [output], weights)
    model = helper.make_model(graph, ir_version=like.ir_version, opset_imports=like.opset_import)
    onnx.checker.check_model(model)
    onnx.save(model, path)
