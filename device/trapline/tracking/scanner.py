"""Find a frame's insects by looking only where it differs from the frame before."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Indices, Mask, Pixels
from trapline.tracking.matching import in_place
from trapline.vision.boxes import centres, contains, iou, reading_order
from trapline.vision.maps import FrameMaps, spread, touches, value_at, window
from trapline.vision.model import Model
from trapline.vision.pose import Pose, move_boxes, warp
from trapline.vision.scale import GRID_PX
from trapline.vision.turn import Turn

# Light alone changes ink by less than this factor, and noise by less than this level.
_CHANGE_FACTOR, _CHANGE_LEVEL = 1.6, 14
# The context that the detector gets around a change, in cells of the scan's grid.
_HALO_CELLS = 2
# Past this share of the scan, patches cost as much as all of it.
_MAX_PATCHED = 0.6


@dataclass(frozen=True)
class Sightings:
    """Everything on the card that may be an insect, down to half the detector's threshold."""

    # In map pixels, top to bottom.
    boxes: Boxes
    scores: Floats
    # Whether its pixels differ from the frame before.
    changed: Mask
    full_scan: bool
    # Most marks of the frame before are still where they were.
    is_steady: bool
    _partners: dict[bytes, Indices] = field(default_factory=dict, repr=False)

    def in_place_of(self, known: Boxes) -> Indices:
        """Return each known box's sighting, or -1. A frame asks this twice of the same boxes."""
        if (key := known.tobytes()) not in self._partners:
            self._partners[key] = in_place(known, self.boxes)
        return self._partners[key].copy()

    def margins(self, threshold: float) -> Floats:
        """Return how far each score is from a threshold towards certainty."""
        return (self.scores - threshold) / (1 - threshold)


class Scanner:
    def __init__(self, model: Model, full_scan_every: int) -> None:
        self._model, self._full_scan_every = model, full_scan_every
        # The pose of the last frame scanned.
        self.pose: Pose = np.eye(3)
        self._boxes: Boxes = np.zeros((0, 4))
        self._scores: Floats = np.zeros(0)
        self._ink: Pixels = np.zeros((1, 1), np.uint8)
        self._frames_to_full = 0

    def state(self) -> dict[str, Floats]:
        """With it, a trap that was restarted decides exactly as one that was not."""
        left = np.array(self._frames_to_full)
        return {
            "pose": self.pose,
            "ink": self._ink,
            "boxes": self._boxes,
            "scores": self._scores,
            "left": left,
        }

    def resume(self, pose: Pose, ink: Pixels, boxes: Boxes, scores: Floats, left: Indices) -> None:
        self.pose, self._ink, self._boxes, self._scores = pose, ink, boxes, scores
        self._frames_to_full = min(int(left), self._full_scan_every - 1)

    def scan(
        self, maps: FrameMaps, pose: Pose, turn: Turn, revisit: Boxes, full: bool = False
    ) -> Sightings:
        """`revisit` is looked at again even where nothing has changed."""
        motion = pose @ np.linalg.inv(self.pose)
        before = warp(self._ink, motion, maps.size)
        lost = _excess(before, maps.ink)
        changes = lost | _excess(maps.ink, before)
        is_steady = 3 * cv2.countNonZero(lost) < int(np.count_nonzero(before > _CHANGE_LEVEL))
        found, ink = None, maps.ink
        if self._frames_to_full > 0 and not full:
            known = move_boxes(self._boxes, motion)
            cells = _cells_to_scan(changes, revisit, known, maps)
            found = self._patch(maps, turn, cells, known, self._scores)
            if found and before is self._ink:
                # Elsewhere the old ink stays, so that slow changes add up.
                seen = cv2.resize(cells, maps.size, interpolation=cv2.INTER_NEAREST)
                ink = cv2.copyTo(maps.ink, seen, before.copy())
        if found is None:
            boxes, scores = self._model.detect(maps.scan, maps.framing.viewport.window.size, turn)
            boxes = boxes * maps.scale
        else:
            boxes, scores = found
        self._frames_to_full = (self._frames_to_full if found else self._full_scan_every) - 1
        order = reading_order(boxes)
        boxes, scores = boxes[order], scores[order]
        self.pose, self._ink, self._boxes, self._scores = pose, ink, boxes, scores
        on_card = maps.on_card(boxes)
        boxes, scores = boxes[on_card], scores[on_card]
        return Sightings(boxes, scores, touches(changes, boxes), found is None, is_steady)

    def _patch(
        self, maps: FrameMaps, turn: Turn, cells: Pixels, boxes: Boxes, scores: Floats
    ) -> tuple[Boxes, Floats] | None:
        """Replace the known boxes in some cells by a new look. None if that saves nothing."""
        patches = cv2.connectedComponentsWithStats(spread(cells, _HALO_CELLS))[2][1:]
        if (patches[:, 2] * patches[:, 3]).sum() > _MAX_PATCHED * cells.size:
            return None
        cell_px = np.divide(maps.size, cells.shape[::-1])
        to_maps = np.tile(cell_px / GRID_PX, 2)
        in_view = contains(np.array([0, 0, *maps.size]), centres(boxes))
        boxes, scores = boxes[in_view], scores[in_view]
        stale = value_at(cells, centres(boxes) / cell_px) > 0
        for left, top, width, height in (patches[:, :4] * GRID_PX).tolist():
            patch = maps.scan[top : top + height, left : left + width]
            corner = np.tile([left, top], 2)
            reach = np.array([left, top, left + width, top + height]) * to_maps
            near = np.flatnonzero(contains(reach, centres(boxes)))
            expected = boxes[near] / to_maps - corner
            fresh, fresh_scores = self._model.detect(patch, (width, height), turn, expected)
            fresh = (fresh + corner) * to_maps
            # A centre may cross a cell's edge between two looks.
            same = iou(fresh[:, None], boxes[near][None]) > 0.4
            wanted = (value_at(cells, centres(fresh) / cell_px) > 0) | (same & stale[near]).any(1)
            stale[near] |= same[wanted].any(axis=0)
            boxes = np.concatenate([boxes, fresh[wanted]])
            scores = np.concatenate([scores, fresh_scores[wanted]])
            stale = np.concatenate([stale, np.zeros(wanted.sum(), bool)])
        return boxes[~stale], scores[~stale]


def _excess(ink: Pixels, other: Pixels) -> Pixels:
    allowed = cv2.convertScaleAbs(spread(other), alpha=_CHANGE_FACTOR, beta=_CHANGE_LEVEL)
    return cv2.compare(ink, allowed, cv2.CMP_GT)


def _cells_to_scan(changes: Pixels, revisit: Boxes, known: Boxes, maps: FrameMaps) -> Pixels:
    """Mark the cells with a change, and all of each insect that a change touches."""
    cells = np.zeros([side // GRID_PX for side in maps.scan.shape[:2]], np.uint8)
    cell_px = np.divide(maps.size, cells.shape[::-1])
    points = cv2.findNonZero(spread(changes, 2))
    if points is not None:
        columns, rows = (points.reshape(-1, 2) / cell_px).astype(int).T
        cells[rows, columns] = 255
    for box in np.concatenate([revisit, known[touches(changes, known)]]):
        cells[window(box / np.tile(cell_px, 2))] = 255
    return cells
