"""Decide which photos train the networks and which set the thresholds."""

import random
from dataclasses import dataclass
from fnmatch import fnmatchcase

from trapline.errors import ConfigError
from trapline_training.data.labels import DataError, Kind, LabelledPhoto, Vocabulary
from trapline_training.recipe import Recipe

CALIBRATION_SHARE = 0.2


@dataclass(frozen=True)
class Split:
    training: list[LabelledPhoto]
    calibration: list[LabelledPhoto]


def matching(photos: list[LabelledPhoto], patterns: tuple[str, ...]) -> list[LabelledPhoto]:
    for pattern in patterns:
        if not any(fnmatchcase(photo.path.name, pattern) for photo in photos):
            raise ConfigError(f"no photo's name matches {pattern!r}")
    return [photo for photo in photos if any(fnmatchcase(photo.path.name, p) for p in patterns)]


def split(photos: list[LabelledPhoto], recipe: Recipe) -> Split:
    vocabulary = Vocabulary(recipe)
    left_out = set(matching(photos, recipe.leave_out))
    photos = [photo for photo in photos if photo not in left_out]
    if recipe.calibrate:
        calibration = matching(photos, recipe.calibrate)
    else:
        calibration = _choose_calibration(photos, vocabulary, recipe.seed)
    held = set(calibration)
    training = [photo for photo in photos if photo not in held]

    if not vocabulary.species:
        raise DataError("no insect in the data is labelled with a species")
    learned = _classes(training, vocabulary)
    if missing := [one.label for one in vocabulary.species if one.label not in learned]:
        raise DataError(f"no training photo shows {', '.join(missing)}")
    if Kind.STRANGER not in learned:
        raise DataError(
            "no training photo shows an insect of another species, so the gate cannot learn to "
            f"refuse one; label some as one of: {', '.join(recipe.stranger_labels)}"
        )
    if not _can_calibrate(calibration, vocabulary):
        raise DataError(
            "calibration needs cards of its own, with both known and other insects; add cards, "
            "or choose them with --calibrate"
        )
    return Split(training, calibration)


def _classes(photos: list[LabelledPhoto], vocabulary: Vocabulary) -> set[str | Kind]:
    labels = {mark.label for photo in photos for mark in photo.marks}
    return {vocabulary.name(label) or vocabulary.kind(label) for label in labels}


def _can_calibrate(photos: list[LabelledPhoto], vocabulary: Vocabulary) -> bool:
    kinds = {vocabulary.kind(mark.label) for photo in photos for mark in photo.marks}
    return {Kind.KNOWN, Kind.STRANGER} <= kinds


def _choose_calibration(
    photos: list[LabelledPhoto], vocabulary: Vocabulary, seed: int
) -> list[LabelledPhoto]:
    """Hold back whole groups from each set, never the last that shows a class."""
    everything = _classes(photos, vocabulary)
    held: set[str] = set()

    def part(groups: set[str], inside: bool) -> list[LabelledPhoto]:
        return [photo for photo in photos if (photo.group in groups) == inside]

    for dataset in dict.fromkeys(photo.dataset for photo in photos):
        groups = sorted({p.group for p in photos if p.dataset == dataset and p.marks})
        random.Random(seed).shuffle(groups)
        wanted = max(1, round(len(groups) * CALIBRATION_SHARE))
        for group in groups:
            if wanted <= 0 and _can_calibrate(part(held, True), vocabulary):
                break
            if _classes(part(held | {group}, False), vocabulary) == everything:
                held.add(group)
                wanted -= 1
    return part(held, True)
