"""The report's plots, each as a data URI."""

import base64
import io
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from trapline.text import one_line
from trapline_training.evaluation.measure import Findings
from trapline_training.evaluation.scores import roc

_MOST_POINTS, _MOST_STRANGERS = 1200, 100
_MOST_TICKS, _MOST_IN_LEGEND = 80, 12
# A dollar in a label is no formula.
_STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


def data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def draw_plots(found: Findings) -> dict[str, Any]:
    if found.known is None:
        return {"strangers": {}}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The tables beside the plots have such names in full.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        return {
            "confusion": _confusion(found.figures),
            "embedding": _embedding(found),
            "abstention": _abstention(found.figures),
            "calibration": _calibration(found.figures),
            "strangers": {name: _strangers(found, name) for name in found.stranger_scores},
        }


def _png(figure: Figure) -> str:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=90, bbox_inches="tight")
    return data_uri(buffer.getvalue(), "png")


def _short(label: str) -> str:
    # A legend skips what begins with an underscore.
    return " " + one_line(label)[:30]


def _confusion(figures: dict[str, Any]) -> str:
    counts, labels = figures["naming"]["confusion"], figures["labels"]
    figure = Figure((min(11, 3 + 0.2 * len(labels)),) * 2)
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(labels) <= _MOST_TICKS:
        names, size = list(map(_short, labels)), 10 if len(labels) < 20 else 7
        axes.set_xticks(range(len(labels)), names, rotation=90, size=size)
        axes.set_yticks(range(len(labels)), names, size=size)
        for row, column in np.argwhere(counts):
            ink = "white" if shares[row, column] > 0.5 else "black"
            axes.text(
                column, row, counts[row, column], ha="center", va="center", c=ink, size=size - 1
            )
    axes.set(xlabel="The model's choice", ylabel="Label")
    return _png(figure)


def _embedding(found: Findings) -> str | None:
    assert found.known
    rng, labels = np.random.default_rng(0), found.figures["labels"]
    rows = rng.permutation(len(found.known.names))[:_MOST_POINTS]
    targets = found.known.examples.targets[rows]
    others = [rng.permutation(one.features)[:_MOST_STRANGERS] for one in found.strangers.values()]
    features = np.concatenate([found.known.features[rows], *others])
    if len(features) < 10 or not features.std(axis=0).any():
        return None
    reduced = PCA(min(30, *features.shape), random_state=0).fit_transform(features)
    perplexity = min(30, len(features) / 4)
    x, y = TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(reduced).T
    figure = Figure((6.5, 5.5))
    axes = figure.subplots()
    axes.scatter(
        x[len(rows) :], y[len(rows) :], c="0.5", marker="x", s=14, lw=0.7, label="strangers"
    )
    for target in np.unique(targets):
        label = _short(labels[target]) if len(labels) <= _MOST_IN_LEGEND else None
        own = np.flatnonzero(targets == target)
        axes.scatter(x[own], y[own], s=14, label=label)
    axes.set(xticks=[], yticks=[])
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return _png(figure)


def _abstention(figures: dict[str, Any]) -> str:
    figure = Figure((5, 3.6))
    axes = figure.subplots()
    for name, curve in figures["naming"]["by_abstention"].items():
        axes.plot(*np.array([[one["abstained"], one["accuracy"]] for one in curve]).T, label=name)
    axes.set(xlabel="Share of known insects abstained on", ylabel="Accuracy on the rest")
    axes.legend(frameon=False)
    return _png(figure)


def _calibration(figures: dict[str, Any]) -> str:
    figure = Figure((4.2, 3.6))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], c="0.7", ls=":")
    for name, section in (("softmax", figures["naming"]), ("vote", figures["vote"])):
        if section:
            bins = [list(one.values()) for one in section["calibration"]["bins"]]
            confidence, accuracy, insects = np.array(bins).T
            axes.plot(confidence, accuracy, label=name)
            axes.scatter(confidence, accuracy, s=10 + 150 * insects / insects.sum())
    axes.set(xlabel="Confidence", ylabel="Accuracy")
    axes.legend(frameon=False)
    return _png(figure)


def _strangers(found: Findings, name: str) -> str:
    scores = found.stranger_scores[name]
    figure = Figure((3.2 * (1 + len(scores)), 3), layout="constrained")
    curves, *histograms = figure.subplots(1, 1 + len(scores))
    for axes, (kind, theirs) in zip(histograms, scores.items(), strict=True):
        ours = found.known_scores[kind]
        curves.plot(*roc(ours, theirs), label=kind)
        low, high = np.quantile(np.concatenate([ours, theirs]).astype(float), [0, 1])
        edges = np.linspace(low, high + 1e-6 * max(1, abs(high)), 31)
        for values, label, colour in ((ours, "known", "#2a7f62"), (theirs, "strangers", "#b5179e")):
            weights = np.full(len(values), 1 / len(values))
            axes.hist(values, edges, weights=weights, alpha=0.55, label=label, color=colour)
        axes.set(xlabel=f"{kind} (higher is stranger)")
        axes.locator_params("x", nbins=4)
    curves.set(xlabel="Strangers passed", ylabel="Known insects passed")
    for axes in (curves, histograms[0]):
        axes.legend(frameon=False)
    return _png(figure)
