"""The card in the trap, held in memory between frames."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from trapline.arrays import Boxes, Floats, Indices, Mask
from trapline.tracking.comparison import Comparison
from trapline.tracking.memory import RESTING_PX, Memory
from trapline.vision.framing import Viewport
from trapline.vision.maps import FrameMaps, filled
from trapline.vision.pose import Pose, move, move_boxes, shift, stretches, travel
from trapline.vision.results import Name
from trapline.vision.turn import Turn

# At this share of its size a card begins to lose its small insects.
RECEDED = 0.8


class Candidate(NamedTuple):
    """A sighting that is no catch yet."""

    box: list[float]
    score: float
    # How many usable frames ago it first showed.
    age: int
    was_unseen: bool = False
    has_moved: bool = False
    already_there: bool = False


class Walk(NamedTuple):
    """A catch that has just landed, or has just moved."""

    # How far it went in its last frame.
    step: list[float]
    # It has been in one place for two frames, so it is caught even if it gets away.
    has_rested: bool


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
    # For those of the new that were found late, how many usable frames ago they first showed.
    ages: dict[int, int] = field(default_factory=dict)
    # Earlier catches that have turned out only to pass.
    passers: list[int] = field(default_factory=list)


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
    # The zoom that its next frame is to be scanned with.
    zoom: float = 1.0
    # From the card to the photo, as it hung when it was last at rest.
    rest: Pose = field(default_factory=lambda: np.eye(3))
    frames: int = 0
    # How many times as strongly the frame in hand shows the insects as the memory does.
    gain: float = 1.0
    # Since its last usable frame, one has shown no insects and could not be told from fog.
    has_seemed_bare: bool = False
    # How it is laid for the detector. Another turn would shift every score a little.
    turn: Turn = field(default_factory=Turn)
    # None for a closed card whose look has been forgotten.
    memory: Memory | None = None
    candidates: list[Candidate] = field(default_factory=list)
    # These two go by catch ID.
    walks: dict[str, Walk] = field(default_factory=dict)
    named_by_person: set[str] = field(default_factory=set)
    # The IDs of the catches whose stored crops were cut from a reduced photo.
    coarse_crops: list[str] = field(default_factory=list)
    # The last number given in an ID. An undo may since have moved that catch to another card.
    issued: int = 0
    ids: list[str] = field(default_factory=list)
    names: list[Name] = field(default_factory=list)
    lengths_mm: list[float | None] = field(default_factory=list)
    boxes: Boxes = field(default_factory=lambda: np.zeros((0, 4)))
    on_card: Mask = field(default_factory=lambda: np.zeros(0, bool))
    # Frames in a row that showed its place bare.
    missed: Indices = field(default_factory=lambda: np.zeros(0, int))
    # Of the view that each name began with.
    clarity: Floats = field(default_factory=lambda: np.zeros(0))
    # The evidence so far for each catch whose name has not settled.
    views: dict[int, list[Floats]] = field(default_factory=dict)
    unsaved: set[int] = field(default_factory=set)
    memory_unsaved: bool = False

    def compare(self, maps: FrameMaps, pose: Pose) -> Comparison:
        if self.memory is None:
            blank = np.zeros_like(maps.ink)
            return Comparison(maps, pose, blank, maps.face, blank)
        return self.memory.recall(maps, pose)

    def seen_in(self, maps: FrameMaps, pose: Pose) -> None:
        """Make a frame the last usable one."""
        self.pose, self.size, self.placement = pose, maps.size, maps.placement
        self.viewport = maps.framing.viewport
        self.colour, self.frames = maps.colour.tolist(), self.frames + 1
        self.has_seemed_bare, self.memory_unsaved = False, True

    def pose_in(self, size: tuple[int, int], viewport: Viewport | None) -> Pose:
        """Return the last pose, in maps that may show another part of a photo of another size."""
        (old_middle, old_length), (middle, length) = (
            _field_in_maps(*maps) for maps in ((self.size, self.viewport), (size, viewport))
        )
        zoom = length / old_length
        x, y = middle - zoom * old_middle
        return shift(x, y, zoom) @ self.pose

    def rests_in(self, view: Comparison) -> bool:
        """Say whether a frame shows it where the last usable one did."""
        last = self.pose_in(view.maps.size, view.maps.framing.viewport)
        return travel(view.pose @ np.linalg.inv(last), view.maps.size) < RESTING_PX

    def is_closer_in(self, maps: FrameMaps) -> bool:
        """Say whether a frame is scanned with more zoom than the last usable one."""
        return maps.framing.viewport.zoom > (self.viewport.zoom if self.viewport else 1)

    def has_receded(self) -> bool:
        """Say whether it showed much smaller in the last usable photo than in its first."""
        return self._zoom(np.linalg.inv(self.placement) @ self.pose) < RECEDED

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
        zoom = self._zoom(np.linalg.inv(self.placement) @ self.pose)
        zoom /= self._zoom(np.linalg.inv(self.memory.origin))
        area_px = np.count_nonzero(filled(self.memory.face)) * zoom**2
        return float(np.sqrt(np.prod(size_mm) / max(area_px, 1)))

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

    def _zoom(self, pose: Pose) -> float:
        """Return how much a pose enlarges the part of the card that was last in the middle."""
        middle = move(np.array([self.size]) / 2, np.linalg.inv(self.pose))
        return float(np.sqrt(np.abs(np.linalg.det(stretches(middle, pose)[0]))))


def _field_in_maps(size: tuple[int, int], viewport: Viewport | None) -> tuple[Floats, int]:
    """Return the middle and the length of the whole photo, or of its region of interest."""
    corner = np.zeros(2)
    if viewport and viewport.window != viewport.field:
        scale = viewport.scale / 2
        corner = np.subtract(viewport.field[:2], viewport.window[:2]) * scale
        size = round(viewport.field.size[0] * scale), round(viewport.field.size[1] * scale)
    return corner + np.array(size) / 2, max(size)
