"""Compare what the trap found with a photo's labels."""

import collections
from collections.abc import Sequence

import numpy as np

from trapline.arrays import Boxes, Indices
from trapline.labels.photos import Mark, boxes_of, match_by_centre
from trapline.vision.boxes import centres, contains, iou, match
from trapline_training.data.labels import INSECTS, Kind, Vocabulary

Tally = collections.Counter[str]


def is_unsure(found: Boxes, marks: Sequence[Mark], vocabulary: Vocabulary) -> Indices:
    unsure = boxes_of(vocabulary.select(marks, Kind.UNSURE))
    return contains(unsure[None], centres(found)[:, None]).sum(axis=1) > 0


def f1(hits: float, false: float, missed: float) -> float:
    return 2 * hits / max(2 * hits + false + missed, 1e-9)


def score_detection(
    found: Boxes, marks: Sequence[Mark], vocabulary: Vocabulary, min_iou: float | None
) -> Tally:
    """Count hits at an overlap of `min_iou`, or by centre if it is None."""
    insects = boxes_of(vocabulary.select(marks, *INSECTS))
    if min_iou is None:
        partner = match_by_centre(found, insects)
    else:
        overlap = iou(found[:, None], insects[None])
        partner = match(overlap * (overlap >= min_iou))
    hits = int((partner >= 0).sum())
    false = int(((partner < 0) & ~is_unsure(found, marks, vocabulary)).sum())
    return Tally(hits=hits, false=false, missed=len(insects) - hits)


def score_naming(
    found: Boxes, names: Sequence[str | None], marks: Sequence[Mark], vocabulary: Vocabulary
) -> Tally:
    """Count right and wrong names, and what became of each known insect and stranger."""
    known = vocabulary.select(marks, Kind.KNOWN)
    strangers = vocabulary.select(marks, Kind.STRANGER)
    given = np.array(names, dtype=object)
    truth = np.array([vocabulary.name(mark.label) for mark in known], dtype=object)
    named = np.array([name is not None for name in names], dtype=bool)
    partner = match_by_centre(found, boxes_of(known), given[:, None] == truth[None])
    right = partner >= 0
    wrong = named & ~right & ~is_unsure(found, marks, vocabulary)
    unnamed = np.delete(boxes_of(known), partner[right], axis=0)

    # A stranger with both a wrong name and an abstention on it counts as wrongly named.
    misnamed = match_by_centre(found[named & ~right], boxes_of(strangers))
    others = np.delete(boxes_of(strangers), misnamed[misnamed >= 0], axis=0)
    return Tally(
        right=int(right.sum()),
        wrong=int(wrong.sum()),
        known=len(known),
        known_abstained=int((match_by_centre(found[~named], unnamed) >= 0).sum()),
        strangers=len(strangers),
        strangers_named=int((misnamed >= 0).sum()),
        strangers_abstained=int((match_by_centre(found[~named], others) >= 0).sum()),
    )
