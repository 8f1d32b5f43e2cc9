"""A second gate, which knows the real strangers that ship with Trapline.

A run's own gate has seen only the by-catch on the user's cards, which may be none. So each species
is also learned as teaching learns one, against the shipped strangers' features. The feature network
and these scorers become part of the classifier's graph. An insect that scores too low for the
species that it would be given has all its logits lowered, which raises its energy and changes no
vote. The trap needs no other code, and a later feature network does not outdate the bundle.
"""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from scipy.special import softmax

from trapline.arrays import Floats, Indices, Pixels
from trapline.labels.photos import LabelledPhoto, Shot
from trapline.runners import Runner
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.teaching.features import strangers
from trapline.vision.teaching.scorer import Scorer, fit_scorer
from trapline.vision.vote import BATCH
from trapline_export.gate_graph import MOST_ENERGY, STEEPNESS, WINNING, write_describer, write_gated
from trapline_training.classifier.examples import OUTLIER, Examples, cut_examples
from trapline_training.data.groups import group_numbers
from trapline_training.data.labels import Vocabulary
from trapline_training.recipe import Recipe

log = logging.getLogger(__name__)

# A species' cut passes this share of the shipped strangers. Some of those may be the species
# itself, so it is lowered until it refuses no more than the second share of the species.
STRANGERS_PASSED, KNOWN_REFUSED = 0.005, 0.02


class SecondGate(NamedTuple):
    # What the gated graph should answer, for the check against torch.
    source: Runner
    # For each species: the shares of its own insects refused, and of shipped strangers passed.
    figures: dict[str, dict[str, float]]


def add_second_gate(
    graph: Path, source: Runner, recipe: Recipe, photos: list[LabelledPhoto]
) -> SecondGate:
    """Fit the gate to the photos' insects, and add it to the classifier's graph in place.

    `source` is the network that the graph was written from.
    """
    settings, vocabulary = recipe.classifier, Vocabulary(recipe)
    # The shipped strangers lie on cards, so a picture would differ from them by its background.
    photos = [photo for photo in photos if photo.shot is not Shot.PICTURE]
    examples = cut_examples(photos, vocabulary, settings.side_px, settings.crop_margin)
    if not len(examples.known):
        return SecondGate(source, {})
    classifier = onnx.load(graph)
    # The graph's file holds the feature network alone until the scorers are fitted.
    write_describer(classifier, settings.side_px, settings.crop_margin, graph)
    describe = OnnxRunner(graph)
    starts = range(0, len(examples), BATCH)
    features = np.concatenate([describe(examples.crops[at : at + BATCH]) for at in starts])
    cards = dict(zip(photos, group_numbers(photos), strict=True))
    folds = np.array([cards[photo] for photo, _ in examples.sources])
    scorers, cuts, figures = zip(
        *(_fit(examples, features, folds, row) for row in range(len(vocabulary.labels))),
        strict=True,
    )
    write_gated(classifier, graph, scorers, np.array(cuts), graph)

    def gated_source(batch: Pixels) -> Floats:
        logits, seen = source(batch), describe(batch)
        shortfall = cuts - np.column_stack([scorer(seen) for scorer in scorers])
        penalties = (STEEPNESS * shortfall).clip(0, MOST_ENERGY)
        winner = softmax(WINNING * logits[:, 0], axis=1)
        return logits - (winner * penalties).sum(axis=1)[:, None, None]

    by_label = {label: one for label, one in zip(vocabulary.labels, figures, strict=True) if one}
    for label, one in by_label.items():
        text = "the second gate refuses %.1f%% of %s and passes %.1f%% of the shipped strangers"
        log.info(text, 100 * one["known_refused"], label, 100 * one["strangers_passed"])
    return SecondGate(gated_source, by_label)


def _fit(
    examples: Examples, features: Floats, folds: Indices, target: int
) -> tuple[Scorer, float, dict[str, float]]:
    """Return a species' scorer, cut and figures. Each card is scored by a fit without it."""
    if target not in examples.targets:
        # A species that is known only from pictures scores 0 and always passes.
        return Scorer(features[:1], np.zeros(1)), 0.0, {}
    # To tell one species from another is the classifier's job.
    used = np.isin(examples.targets, (target, OUTLIER))
    is_own = examples.targets[used] == target
    scorer, scores, others = fit_scorer(features[used], is_own, folds[used], strangers())
    own = scores[is_own]
    cut = float(min(np.quantile(others, 1 - STRANGERS_PASSED), np.quantile(own, KNOWN_REFUSED)))
    figures = {"known_refused": (own < cut).mean(), "strangers_passed": (others >= cut).mean()}
    return scorer, cut, {key: round(float(value), 4) for key, value in figures.items()}
