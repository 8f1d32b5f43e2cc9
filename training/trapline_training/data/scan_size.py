"""Choose the scale of the scan from the size of the labelled insects."""

import logging
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

from trapline.bundle import DetectorSpec
from trapline.labels.photos import LabelledPhoto
from trapline.vision.boxes import bounds, lengths
from trapline.vision.framing import frame_card
from trapline.vision.scale import MAX_SCALE
from trapline_training.cores import for_each_photo
from trapline_training.data.cutout import cut_out
from trapline_training.data.labels import Kind, Vocabulary
from trapline_training.recipe import DetectorRecipe, Recipe

log = logging.getLogger(__name__)

# So many cards of each species, and insects on each, tell its size.
_CARDS, _INSECTS = 6, 20


class _Measured(NamedTuple):
    species: str
    # In the photo's pixels.
    length: float
    # Scan pixels to one of the photo's.
    scale: float


def with_fitted_scan(recipe: Recipe, photos: list[LabelledPhoto]) -> DetectorRecipe:
    """Return the detector's recipe, with a scan in which every species is long enough to find.

    The scan only grows: large insects are found in any, and a smaller one would lose the by-catch.
    """
    detector, vocabulary = recipe.detector, Vocabulary(recipe)
    if not (wanted := detector.min_insect_px):
        return detector
    measured = defaultdict(list)
    measure = partial(_measure, vocabulary=vocabulary, detector=detector)
    for insects in for_each_photo(measure, _some_cards(photos, vocabulary), "measuring"):
        for one in insects:
            measured[one.species].append((one.length * one.scale, one.scale))
    zoom, min_scale = 1.0, detector.min_scale
    for species, rows in measured.items():
        length, scale = np.median(rows, axis=0).tolist()
        zoom = max(zoom, min(wanted / length, MAX_SCALE / scale))
        if scale == MAX_SCALE:
            # These may be pieces of a photo, which will be counted whole.
            min_scale = max(min_scale, wanted * scale / length)
        if length / scale * MAX_SCALE < wanted:
            text = "%s is only %.0f pixels long in the photos, so many will be missed; go closer"
            log.warning(text, species, length / scale)
    fitted = {
        "scan_megapixels": round(detector.scan_megapixels * zoom**2, 2),
        "min_scale": round(min(1.0, max(min_scale, detector.min_scale * zoom)), 2),
    }
    if fitted != detector.scan:
        text = "for the smallest species, scan_megapixels is %(scan_megapixels)g"
        log.info(f"{text} and min_scale %(min_scale)g", fitted)
    return detector.model_copy(update=fitted)


def _some_cards(photos: list[LabelledPhoto], vocabulary: Vocabulary) -> list[LabelledPhoto]:
    """Return a few cards of each species, from all over the set."""
    showing = defaultdict(list)
    for photo in photos:
        for species in dict.fromkeys(vocabulary.name(mark.label) for mark in photo.marks):
            if species and photo.is_card:
                showing[species].append(photo)
    chosen = (cards[:: -(-len(cards) // _CARDS)] for cards in showing.values())
    return list(dict.fromkeys(card for cards in chosen for card in cards))


def _measure(
    photo: LabelledPhoto, vocabulary: Vocabulary, detector: DetectorRecipe
) -> list[_Measured]:
    """Measure a card's insects by their traced outlines, since people's boxes are often loose."""
    pixels, marks = photo.read(), defaultdict(list)
    scale = frame_card(pixels, DetectorSpec.model_construct(**detector.scan)).viewport.scale
    for mark in vocabulary.select(photo.marks, Kind.KNOWN):
        marks[vocabulary.name(mark.label) or ""].append(mark)
    return [
        _Measured(species, float(lengths(bounds(cut_out(pixels, mark)[1]))), scale)
        for species, own in marks.items()
        for mark in own[:_INSECTS]
    ]
