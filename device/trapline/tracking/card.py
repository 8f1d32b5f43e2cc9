"""The card in the trap, held in memory between frames."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from trapline.arrays import Boxes, Floats, Indices, Mask
from trapline.tracking.memory import Memory
from trapline.vision.framing import Viewport
from trapline.vision.maps import filled
from trapline.vision.pose import Pose, move_boxes, shift
from trapline.vision.results import Name
from trapline.vision.turn import Turn

# At this share of its size a card begins to lose its small insects.
RECEDED = 0.8


@dataclass
class Candidate:
    """A doubtful arrival, which is watched for two more frames."""

    box: list[float]
    scores: list[float]
    # The score that it must keep up.
    needs: float
    already_there: bool


class Revision(NamedTuple):
    catch: int
    old: Name


@dataclass(frozen=True)
class CardUpdate:
    """What a frame changed. Catches are given by their rows on the card."""

    added: Indices
    # Those of the added that arrived since the card's first frame.
    new: Indices
    revisions: list[Revision] = field(default_factory=list)


@dataclass
class TrackedCard:
    """Its pixels are those of its first photo. The arrays have a row for each catch."""

    id: str
    # The size of the last usable frame's maps, and where the card and the photo lay in them.
    size: tuple[int, int]
    pose: Pose
    placement: Pose
    model_id: str
    colour: list[float] | None = None
    # What was scanned of that frame. None if it was all of the field, as in older stores.
    viewport: Viewport | None = None
    # How strongly the catches showed in that frame, against the memory of them.
    contrast: float = 1.0
    # How it is laid for the detector. Another turn would shift every score a little.
    turn: Turn = field(default_factory=Turn)
    # None for a closed card whose look has been forgotten.
    memory: Memory | None = None
    candidates: list[Candidate] = field(default_factory=list)
    # The boxes that scored just too low in the last frame, and the light on each.
    near_misses: tuple[Boxes, Floats] = field(
        default_factory=lambda: (np.zeros((0, 4)), np.zeros((0, 3)))
    )
    # The last number given in an ID. An undo may since have moved that catch to another card.
    issued: int = 0
    ids: list[str] = field(default_factory=list)
    names: list[Name] = field(default_factory=list)
    lengths_mm: list[float | None] = field(default_factory=list)
    boxes: Boxes = field(default_factory=lambda: np.zeros((0, 4)))
    on_card: Mask = field(default_factory=lambda: np.zeros(0, bool))
    # Frames in a row that showed its place, and not it.
    missed: Indices = field(default_factory=lambda: np.zeros(0, int))
    # Of the view that each name began with.
    clarity: Floats = field(default_factory=lambda: np.zeros(0))
    # The evidence so far for each catch whose name has not settled.
    views: dict[int, list[Floats]] = field(default_factory=dict)
    # The IDs of the catches whose names are not the trap's to change.
    named_by_person: set[str] = field(default_factory=set)
    unsaved: set[int] = field(default_factory=set)
    memory_unsaved: bool = False

    def pose_in(self, size: tuple[int, int], viewport: Viewport | None) -> Pose:
        """Return the last pose, in maps that may show another part of a photo of another size."""
        (old_middle, old_length), (middle, length) = (
            _field_in_maps(*maps) for maps in ((self.size, self.viewport), (size, viewport))
        )
        zoom = length / old_length
        x, y = middle - zoom * old_middle
        return shift(x, y, zoom) @ self.pose

    def has_receded(self) -> bool:
        """Say whether it showed much smaller in the last frame's maps than in the first's."""
        onto = self.pose @ self.memory.origin if self.memory else np.eye(3)
        return bool(np.linalg.det(onto[:2, :2] / onto[2, 2]) < RECEDED**2)

    def candidate_boxes(self) -> Boxes:
        return np.reshape([one.box for one in self.candidates], (-1, 4))

    def photo_boxes(self) -> Boxes:
        """Where the catches lie in the last usable photo."""
        return self.to_photo(self.boxes)

    def to_photo(self, boxes: Boxes) -> Boxes:
        boxes = move_boxes(boxes, self.pose).clip(0, self.size * 2)
        return move_boxes(boxes, np.linalg.inv(self.placement))

    def from_photo(self, boxes: Boxes) -> Boxes:
        return move_boxes(move_boxes(boxes, self.placement), np.linalg.inv(self.pose))

    def add_by_person(self, box: Boxes, name: Name, catch_id: str) -> int:
        return int(self.add(box[None], [name], [catch_id])[0])

    def mm_per_photo_px(self, size_mm: tuple[float, float]) -> float:
        assert self.memory
        onto_photo = np.linalg.inv(self.placement) @ self.pose @ self.memory.origin
        area_px = np.count_nonzero(filled(self.memory.face)) * np.linalg.det(onto_photo[:2, :2])
        return float(np.sqrt(np.prod(size_mm) / max(area_px, 1)))

    def landmarks(self) -> Indices:
        """The catches to know it by. If nearly all seem gone, they may only have been hidden."""
        return np.flatnonzero(self.on_card | (self.on_card.sum() < 3))

    def add(self, boxes: Boxes, names: list[Name], ids: list[str] | None = None) -> Indices:
        added = len(self.ids) + np.arange(len(boxes))
        self.ids += ids or [f"{self.id}-{self.issued + n + 1}" for n in range(len(boxes))]
        self.issued += 0 if ids else len(boxes)
        self.names += names
        self.lengths_mm += [None] * len(names)
        self.boxes = np.concatenate([self.boxes, boxes])
        self.on_card = np.concatenate([self.on_card, np.ones(len(boxes), bool)])
        self.missed = np.concatenate([self.missed, np.zeros(len(boxes), int)])
        self.clarity = np.concatenate([self.clarity, np.full(len(boxes), np.inf)])
        self.touch(added)
        return added

    def touch(self, catches: Indices | list[int]) -> None:
        self.unsaved.update(map(int, catches))


def _field_in_maps(size: tuple[int, int], viewport: Viewport | None) -> tuple[Floats, int]:
    """Return the middle and the length of the whole photo, or of its region of interest."""
    corner = np.zeros(2)
    if viewport and viewport.window != viewport.field:
        scale = viewport.scale / 2
        corner = np.subtract(viewport.field[:2], viewport.window[:2]) * scale
        size = round(viewport.field.size[0] * scale), round(viewport.field.size[1] * scale)
    return corner + np.array(size) / 2, max(size)
