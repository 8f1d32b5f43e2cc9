"""Count whole cards as the trap would, and compare with their labels."""

import collections
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from tqdm import tqdm

from trapline import Counter, PhotoError
from trapline.arrays import Boxes, Pixels
from trapline.labels.photos import DataError, LabelledPhoto
from trapline.vision.crop import crop
from trapline_training.data.groups import group_numbers
from trapline_training.data.labels import Kind, Vocabulary
from trapline_training.evaluation.intervals import resampled, share
from trapline_training.scoring import (
    Tally,
    boxes_of,
    is_unsure,
    match_by_centre,
    score_detection,
    score_naming,
)

PICTURE_PX = 96
_PICTURES_A_CARD = 8


class Mistake(NamedTuple):
    kind: Literal["stranger", "misnamed", "detection"]
    # A wrong name is the worse, the more at home the gate feels with it.
    energy: float
    picture: Pixels
    truth: str
    answer: str
    file: str


def card_figures(
    counter: Counter, photos: Sequence[LabelledPhoto], vocabulary: Vocabulary
) -> tuple[dict[str, Any], list[Mistake]]:
    """Count the photos, and return figures and mistakes. A refused photo enters no figure."""
    groups: dict[int, Tally] = collections.defaultdict(Tally)
    rows, mistakes = [], []
    progress = tqdm(photos, desc="counting", unit="card", leave=False, disable=None)
    for photo, group in zip(progress, group_numbers(photos), strict=True):
        try:
            result = counter.count(pixels := photo.read())
        except PhotoError as error:
            raise DataError(f"{photo.path}: {error}") from error
        names = [vocabulary.name(mark.label) for mark in photo.marks]
        truth = {label: names.count(label) for label in vocabulary.labels}
        row = {"photo": photo.path.name, "quality": result.quality, "labelled": truth}
        rows.append({**row, "counted": result.counts, "abstentions": result.abstentions})
        if result.counts is None:
            continue
        boxes = np.array([insect.box for insect in result.insects], np.float32).reshape(-1, 4)
        given = [insect.label for insect in result.insects]
        tally = groups[group]
        tally.update(score_detection(boxes, photo.marks, vocabulary, min_iou=None))
        tally.update(score_naming(boxes, given, photo.marks, vocabulary))
        strict = score_detection(boxes, photo.marks, vocabulary, min_iou=0.5)
        tally.update({f"strict {key}": count for key, count in strict.items()})
        for label, count in result.counts.items():
            tally.update({f"labelled {label}": truth[label], f"counted {label}": count})
            tally.update({f"off {label}": abs(count - truth[label])})
        mistakes += _mistakes(photo, pixels, boxes, given, vocabulary)
    figures = _summed(list(groups.values()), vocabulary.labels) if groups else {}
    return {**figures, "photos": rows}, mistakes


def _summed(groups: list[Tally], labels: list[str]) -> dict[str, Any]:
    total = sum(groups, Tally())

    def columns(*keys: str) -> list[list[int]]:
        return [[group[key] for key in keys] for group in groups]

    def detection(prefix: str) -> dict[str, Any]:
        counts = {key: total[prefix + key] for key in ("hits", "false", "missed")}
        table = columns(*(prefix + key for key in counts))
        return {
            **counts,
            "precision": resampled(table, lambda hits, false, _: hits / (hits + false)),
            "recall": resampled(table, lambda hits, _, missed: hits / (hits + missed)),
            "f1": resampled(table, lambda hits, false, miss: 2 * hits / (2 * hits + false + miss)),
        }

    def counts(label: str) -> dict[str, Any]:
        table = columns(f"counted {label}", f"labelled {label}", f"off {label}")
        return {
            "labelled": total[f"labelled {label}"],
            "counted": total[f"counted {label}"],
            "error": resampled(table, lambda counted, true, _: counted / true - 1),
            "error_by_card": resampled(table, lambda _, true, off: off / true),
        }

    return {
        "groups": len(groups),
        "detection": detection(""),
        "detection_iou50": detection("strict "),
        "named_f1": resampled(
            columns("right", "wrong", "known"),
            lambda right, wrong, known: 2 * right / (right + wrong + known),
        ),
        "named_right": share(total["right"], total["known"]),
        "names_wrong": share(total["wrong"], total["right"] + total["wrong"]),
        "names_unsure": sum(total[f"counted {label}"] for label in labels)
        - (total["right"] + total["wrong"]),
        "known_abstained": share(total["known_abstained"], total["known"]),
        "strangers_named": share(total["strangers_named"], total["strangers"]),
        "strangers_reported": share(total["strangers_abstained"], total["strangers"]),
        "counts": {label: counts(label) for label in labels},
    }


def _mistakes(
    photo: LabelledPhoto, pixels: Pixels, found: Boxes, given: list[str | None], words: Vocabulary
) -> list[Mistake]:
    """Picture the insects that were not found, and the names given where nothing is labelled."""
    known = words.select(photo.marks, Kind.KNOWN)
    missed = np.delete(
        np.arange(len(known)), [row for row in match_by_centre(found, boxes_of(known)) if row >= 0]
    )
    alone = (match_by_centre(found, boxes_of(photo.marks)) < 0) & ~is_unsure(
        found, photo.marks, words
    )
    cases = [
        (found[row], "no label", name) for row in np.flatnonzero(alone) if (name := given[row])
    ]
    lost = [(known[row].box, words.name(known[row].label) or "", "not found") for row in missed]
    return [
        Mistake("detection", 0, crop(pixels, box, PICTURE_PX, 1.6), truth, answer, photo.path.name)
        for box, truth, answer in cases[:_PICTURES_A_CARD] + lost[:_PICTURES_A_CARD]
    ]
