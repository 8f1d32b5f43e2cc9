"""Find the insects that the labels leave out, and tell by-catch from pests that were missed."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from trapline.arrays import Boxes, Floats, Indices
from trapline.labels.photos import LabelledPhoto, Mark, Shot
from trapline.vision.boxes import areas, intersection
from trapline.vision.model import Model
from trapline.vision.scale import on_grid, scan_scale
from trapline.vision.teaching.features import describe
from trapline_training.data.labels import FOUND_STRANGER, FOUND_UNSURE, Kind, Vocabulary
from trapline_training.recipe import DetectorRecipe, Recipe
from trapline_training.scoring import boxes_of, match_by_centre

log = logging.getLogger(__name__)

# Each card's unlabelled insects: a label and a box.
Found = dict[Path, list[tuple[str, tuple[float, float, float, float]]]]

_FOLDS = 5
# A stranger is less like each species than this share of its labelled insects are...
_LOW_SHARE = 0.02
# ...and by this much in log odds less than their median, or the least typical pests would do.
_CLEAR_ODDS = 3.0
_MOST_A_CLASS = 500


class _Sighting(NamedTuple):
    photo: LabelledPhoto
    box: Boxes
    # None for an unlabelled one.
    species: str | None
    features: Floats


def with_found(photos: Sequence[LabelledPhoto], found: Found) -> list[LabelledPhoto]:
    return [replace(photo, marks=photo.marks + _marks(photo, found)) for photo in photos]


def only_found(photos: Sequence[LabelledPhoto], found: Found) -> list[LabelledPhoto]:
    return [replace(photo, marks=_marks(photo, found)) for photo in photos]


def _marks(photo: LabelledPhoto, found: Found) -> tuple[Mark, ...]:
    return tuple(Mark(label, np.array(box, np.float32)) for label, box in found.get(photo.path, ()))


def find_unlabelled(
    photos: Sequence[LabelledPhoto], training: Collection[Path], recipe: Recipe
) -> Found:
    """Only the training photos' labels say what each species looks like."""
    if not (recipe.find_unlabelled and any(photo.shot is Shot.CARD for photo in photos)):
        return {}
    starter, vocabulary = Model(backend="cpu"), Vocabulary(recipe)
    sightings = [
        sighting
        for photo in tqdm(photos, desc="finding unlabelled insects", unit="photo", disable=None)
        if photo.shot is not Shot.BARE_CARD
        for sighting in _sightings(photo, starter, recipe.detector, vocabulary)
        if sighting.species is None or photo.path in training
    ]
    names = np.array([one.species or "" for one in sightings])
    taught = np.array([one.photo.path in training for one in sightings])
    features = np.array([one.features for one in sightings])
    features -= features.mean(axis=0)
    strange = unlike_any(features / (np.linalg.norm(features, axis=1).mean() + 1e-6), names, taught)
    found: Found = {}
    for one, is_strange in zip(sightings, strange, strict=True):
        if one.species is None:
            label = FOUND_STRANGER if is_strange else FOUND_UNSURE
            found.setdefault(one.photo.path, []).append((label, tuple(one.box.round().tolist())))
    log.info(
        "%d insects have no label; %d are unlike any species, and the rest are not learned from",
        (names == "").sum(),
        strange[names == ""].sum(),
    )
    return found


def _sightings(
    photo: LabelledPhoto, starter: Model, detector: DetectorRecipe, vocabulary: Vocabulary
) -> list[_Sighting]:
    pixels, known = photo.read(), vocabulary.select(photo.marks, Kind.KNOWN)
    boxes, names = boxes_of(known), [vocabulary.name(mark.label) for mark in known]
    if photo.is_card:
        # In a scan that was enlarged for a small species, the starter finds that one too.
        size, specs = (pixels.shape[1], pixels.shape[0]), (detector, starter.manifest.detector)
        scale = max(scan_scale(*size, one.scan_megapixels, one.min_scale) for one in specs)
        seen, scores = starter.detect(on_grid(pixels, scale), size)
        # The detector's boxes for both kinds, or a box's slack would tell them apart.
        partner = match_by_centre(seen, boxes)
        boxes[partner[partner >= 0]] = seen[partner >= 0]
        seen, marked = seen[scores >= starter.manifest.detector.threshold], boxes_of(photo.marks)
        smaller = np.minimum(areas(seen)[:, None], areas(marked)[None])
        free = seen[~(intersection(seen[:, None], marked[None]) > 0.5 * smaller).any(axis=1)]
        boxes, names = np.concatenate([boxes, free]), names + [None] * len(free)
    rows = zip(boxes, names, describe(pixels, boxes), strict=True)
    return [_Sighting(photo, *row) for row in rows]


def unlike_any(features: Floats, names: Indices, taught: Indices) -> Indices:
    """Which rows resemble no species. Unlabelled rows have the empty name.

    A model learns to tell each species from the unlabelled, and scores rows that it has not seen.
    A missed pest then scores as a labelled one does, however many were missed.
    """
    rng, unlike = np.random.default_rng(0), np.ones(len(names), bool)
    folds, usable = np.zeros(len(names), int), np.zeros(len(names), bool)
    for name in np.unique(names):
        rows = rng.permutation(np.flatnonzero(taught & (names == name)))
        folds[rows], usable[rows[:_MOST_A_CLASS]] = np.arange(len(rows)) % _FOLDS, True
    unlabelled = names == ""
    if (usable & unlabelled).sum() < 2:
        return ~unlike
    for name in np.unique(names[~unlabelled]):
        own, odds = names == name, np.zeros(len(names))
        for fold in range(_FOLDS):
            # A species' only example cannot be held out.
            rows = usable & (own | unlabelled) & ((folds != fold) | (own & (own.sum() == 1)))
            model = LogisticRegression(C=10, class_weight="balanced", max_iter=500)
            model.fit(features[rows], own[rows])
            odds = np.where(folds == fold, model.decision_function(features), odds)
        low = min(np.quantile(odds[own], _LOW_SHARE), np.median(odds[own]) - _CLEAR_ODDS)
        unlike &= odds < low
    return unlike
