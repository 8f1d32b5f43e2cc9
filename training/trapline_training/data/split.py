"""Decide which photos train the networks, which set the thresholds, and which test the result."""

import collections
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from sklearn.model_selection import StratifiedGroupKFold

from trapline.errors import ConfigError
from trapline.labels.photos import DataError, LabelledPhoto
from trapline_training.data.groups import group_numbers
from trapline_training.data.labels import INSECTS, Kind, Vocabulary
from trapline_training.recipe import Recipe

TRAINING, CALIBRATION, TEST = "train", "val", "test"
# With fewer cards, a test would take too much from training.
MIN_GROUPS_TO_TEST = 5

Classes = collections.Counter[str]


@dataclass(frozen=True)
class Split:
    training: list[LabelledPhoto]
    calibration: list[LabelledPhoto]
    test: list[LabelledPhoto]


def matching(photos: list[LabelledPhoto], patterns: tuple[str, ...]) -> list[LabelledPhoto]:
    for pattern in patterns:
        if not any(fnmatchcase(photo.path.name, pattern) for photo in photos):
            raise ConfigError(f"no photo's name matches {pattern!r}")
    return named_like(photos, patterns)


def named_like(photos: list[LabelledPhoto], patterns: tuple[str, ...]) -> list[LabelledPhoto]:
    return [photo for photo in photos if any(fnmatchcase(photo.path.name, p) for p in patterns)]


def sorted_only(photos: list[LabelledPhoto], recipe: Recipe) -> list[LabelledPhoto]:
    """Return the photos without the unnamed insects that may be of a known species."""
    unsorted, vocabulary = named_like(photos, recipe.unsorted), Vocabulary(recipe)
    return [
        replace(photo, marks=tuple(vocabulary.select(photo.marks, Kind.KNOWN, Kind.DEBRIS)))
        if photo in unsorted
        else photo
        for photo in photos
    ]


def classes_of(photos: Sequence[LabelledPhoto], vocabulary: Vocabulary) -> Classes:
    """How many there are of each species. Strangers have the empty name."""
    return Classes(
        vocabulary.name(mark.label) or ""
        for photo in photos
        for mark in vocabulary.select(photo.marks, *INSECTS)
    )


def split(
    photos: list[LabelledPhoto], recipe: Recipe, earlier: dict[Path, str] | None = None
) -> Split:
    """`earlier` gives the part that each photo had in the run that this one starts from."""
    vocabulary, earlier = Vocabulary(recipe), earlier or {}
    if not vocabulary.species:
        raise DataError("no insect in the data is labelled with a species")
    matching(photos, recipe.unsorted)
    chosen = {
        **{photo: earlier[photo.path] for photo in photos if photo.path in earlier},
        **dict.fromkeys(matching(photos, recipe.calibrate), CALIBRATION),
        **dict.fromkeys(matching(photos, recipe.leave_out), TEST),
    }
    for photo in photos:
        if earlier.get(photo.path) == TRAINING != chosen[photo]:
            raise ConfigError(
                f"{photo.path.name} trained the earlier run, so it cannot be held back"
            )
    groups = dict(zip(photos, group_numbers(photos).tolist(), strict=True))
    parts = _parts_of_groups(chosen, groups)
    for dataset in dict.fromkeys(photo.dataset for photo in photos):
        members = [photo for photo in photos if photo.dataset == dataset]
        declared = {photo.part for photo in members}
        enough = len({groups[photo] for photo in members}) >= MIN_GROUPS_TO_TEST
        test_share = recipe.test_share * (enough and not recipe.leave_out and TEST not in declared)
        calibration_share = recipe.calibration_share * (
            not recipe.calibrate and CALIBRATION not in declared
        )
        # The second share is of what the first has left.
        for part, share in (
            (TEST, test_share),
            (CALIBRATION, calibration_share / (1 - test_share)),
        ):
            training = [photo for photo in photos if parts.get(groups[photo], TRAINING) == TRAINING]
            free = collections.defaultdict(list)
            for photo in members:
                if groups[photo] not in parts:
                    free[groups[photo]].append(photo)
            sizes = {group: classes_of(shown, vocabulary) for group, shown in free.items()}
            held = _hold(sizes, classes_of(training, vocabulary), share, recipe.seed)
            parts.update(dict.fromkeys(held, part))

    final = {photo: chosen.get(photo) or parts.get(groups[photo], TRAINING) for photo in photos}
    result = Split(*([p for p in photos if final[p] == x] for x in (TRAINING, CALIBRATION, TEST)))
    _check(result, vocabulary)
    return result


def _parts_of_groups(
    chosen: dict[LabelledPhoto, str], groups: dict[LabelledPhoto, int]
) -> dict[int, str]:
    """A photo that is held back takes its near-duplicates along.

    Calibrating on one frame of a camera leaves its others to training, where a user asks for it.
    """
    declared = [
        (groups[photo], photo.part) for photo in groups if photo.part in (CALIBRATION, TEST)
    ]
    asked = [
        (groups[photo], TRAINING if part == CALIBRATION else part) for photo, part in chosen.items()
    ]
    order = {TRAINING: 0, CALIBRATION: 1, TEST: 2}
    return dict(sorted([*declared, *asked], key=lambda pair: order[pair[1]]))


def _hold(groups: dict[int, Classes], training: Classes, share: float, seed: int) -> list[int]:
    """Choose groups with about that share of each class, never the last of a class in training."""
    rows = [(group, name) for group, classes in groups.items() for name in classes.elements()]
    if not (share and rows):
        return []
    owners, names = zip(*rows, strict=True)
    folds = min(round(1 / share), len(set(owners)), max(Classes(names).values()))
    choices = [set(owners)]
    if folds > 1:
        splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            choices = [{owners[i] for i in held} for _, held in splitter.split(rows, names, owners)]

    def spared(choice: set[int]) -> list[int]:
        left, held = training.copy(), []
        for group in sorted(choice):
            # Nor so much of one that little is left to learn it from.
            if all(
                left[name] - count >= training[name] / 3 for name, count in groups[group].items()
            ):
                left -= groups[group]
                held.append(group)
        return held

    return max(map(spared, choices), key=lambda held: len({n for g in held for n in groups[g]}))


def _check(parts: Split, vocabulary: Vocabulary) -> None:
    learned = classes_of(parts.training, vocabulary)
    if missing := [label for label in vocabulary.labels if label not in learned]:
        raise DataError(
            f"no training photo shows {', '.join(missing)}; add some, or list no such species"
        )
    if not any(classes_of(parts.calibration, vocabulary)):
        raise DataError(
            "calibration needs cards of its own that show a known species; add cards, or choose "
            "them with --calibrate. Photos whose names agree up to the first dot are one card"
        )
