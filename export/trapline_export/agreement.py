"""Compare what a pair of networks decides about real cards with what torch decides."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.bundle import Manifest, Network
from trapline.runners import Runner
from trapline.vision.boxes import iou, match
from trapline.vision.classify import decide, examine
from trapline.vision.detect import detect
from trapline.vision.framing import Framing, frame_card
from trapline.vision.photo import read_photo
from trapline.vision.results import Name

MIN_AGREEMENT = 0.99
SAME_BOX_IOU = 0.8
# The gate is calibrated on the FP32 graph, and holds for another only if energies stay put.
MAX_ENERGY_SHIFT = 0.25

Runners = Mapping[Network, Runner]


class Sample(NamedTuple):
    path: Path
    # A picture of one insect has its box, where a card has the detector.
    boxes: Boxes | None = None


class Decisions(NamedTuple):
    """About one photo."""

    boxes: Boxes
    names: list[Name]


@dataclass(frozen=True)
class Agreement:
    # Found by either side.
    insects: int
    # Found by one side only, or in another box.
    other_box: int
    # Another label, or another reason to abstain.
    other_name: int
    # The median, over the insects that both found.
    energy_shift: float

    @property
    def share(self) -> float:
        return 1 - (self.other_box + self.other_name) / self.insects if self.insects else 0

    @property
    def passes(self) -> bool:
        return self.share >= MIN_AGREEMENT and self.energy_shift <= MAX_ENERGY_SHIFT

    def __str__(self) -> str:
        return (
            f"{self.share:.1%} of {self.insects} decisions agree with torch ({self.other_box} "
            f"boxes and {self.other_name} names differ; energies by {self.energy_shift:.3f})"
        )


def find_insects(
    detector: Runner, photos: Sequence[Sample], manifest: Manifest
) -> Iterator[tuple[Pixels, Pixels, Boxes]]:
    """Yield each photo's pixels, its scan and its boxes."""
    spec = manifest.detector
    for photo in photos:
        pixels = read_photo(photo.path)
        framing = frame_card(pixels, spec)
        scan, boxes = framing.viewport.scan(pixels), photo.boxes
        if boxes is None:
            boxes = detect_on_card(detector, scan, framing, spec.threshold)[0]
        yield pixels, scan, boxes


def detect_on_card(
    detector: Runner, scan: Pixels, framing: Framing, threshold: float
) -> tuple[Boxes, Floats]:
    """Return the boxes that the trap would keep, in the photo's pixels, and their scores.

    A labelled photo in which no card is found is scanned whole.
    """
    window = framing.viewport.window
    boxes, scores = detect(detector, scan, threshold, window.size)
    kept = (scores >= threshold) & (framing.on_card(boxes) | (not framing.outlines))
    return boxes[kept] + np.tile(window[:2], 2), scores[kept]


def decisions(runners: Runners, photos: Sequence[Sample], manifest: Manifest) -> list[Decisions]:
    return [
        Decisions(
            boxes,
            [
                decide(row, manifest)
                for row in examine(runners["classifier"], pixels, boxes, manifest)
            ],
        )
        for pixels, _, boxes in find_insects(runners["detector"], photos, manifest)
    ]


def compare(expected: list[Decisions], actual: list[Decisions]) -> Agreement:
    pairs: list[tuple[Name, Name]] = []
    other_box = 0
    for one, other in zip(expected, actual, strict=True):
        overlap = iou(one.boxes[:, None], other.boxes[None])
        partner = match(overlap)
        rows = np.flatnonzero(partner >= 0)
        same = rows[overlap[rows, partner[rows]] >= SAME_BOX_IOU]
        other_box += len(one.boxes) + len(other.boxes) - len(rows) - len(same)
        pairs += [(one.names[row], other.names[partner[row]]) for row in same]
    shifts = [abs(first.energy - second.energy) for first, second in pairs]
    return Agreement(
        insects=len(pairs) + other_box,
        other_box=other_box,
        other_name=sum(first.outcome != second.outcome for first, second in pairs),
        energy_shift=round(float(np.median(shifts or [0])), 3),
    )
