"""The card in the trap, held in memory between frames."""

import json
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Boxes, Floats, Indices
from trapline.ledger.memory import Memory
from trapline.packing import pack, unpack
from trapline.vision.look import filled
from trapline.vision.pose import Pose, move_boxes, shift
from trapline.vision.results import Name
from trapline.vision.turn import Turn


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
class News:
    """What a frame changed, as rows of the card."""

    added: Indices
    # Those of the added that arrived since the card's first frame.
    new: Indices
    revisions: list[Revision] = field(default_factory=list)
    # The earlier catches that it showed in plain sight.
    in_view: Indices = field(default_factory=lambda: np.zeros(0, int))


@dataclass
class Card:
    """Its pixels are those of its first photo. The arrays have a row for each catch."""

    id: str
    # The size of the last usable frame's maps, and where the card and the photo lay in them.
    size: tuple[int, int]
    pose: Pose
    placement: Pose
    model_id: str
    colour: list[float] | None = None
    # How strongly the catches showed in that frame, against the memory of them.
    contrast: float = 1.0
    # How it is laid for the detector. Another turn would shift every score a little.
    turn: Turn = field(default_factory=Turn)
    # None for a card from a store of format 1, until it is seen again.
    memory: Memory | None = None
    candidates: list[Candidate] = field(default_factory=list)
    # The boxes that scored just too low in the last frame, and the light on each.
    near_misses: tuple[Boxes, Floats] = field(
        default_factory=lambda: (np.zeros((0, 4)), np.zeros((0, 3)))
    )
    ids: list[str] = field(default_factory=list)
    names: list[Name] = field(default_factory=list)
    lengths_mm: list[float | None] = field(default_factory=list)
    boxes: Boxes = field(default_factory=lambda: np.zeros((0, 4)))
    on_card: Indices = field(default_factory=lambda: np.zeros(0, bool))
    # Frames in a row that showed its place, and not it.
    missed: Indices = field(default_factory=lambda: np.zeros(0, int))
    # Of the view that each name began with.
    clarity: Floats = field(default_factory=lambda: np.zeros(0))
    # The evidence so far for each catch whose name has not settled.
    views: dict[int, list[Floats]] = field(default_factory=dict)
    _unsaved: set[int] = field(default_factory=set)
    memory_unsaved: bool = False

    def pose_in(self, size: tuple[int, int]) -> Pose:
        """The last pose, for a frame that may have another size or be turned on its side."""
        zoom = max(size) / max(self.size)
        x, y = (np.array(size) - zoom * np.array(self.size)) / 2
        return shift(x, y, zoom) @ self.pose

    def candidate_boxes(self) -> Boxes:
        return np.reshape([one.box for one in self.candidates], (-1, 4))

    def photo_boxes(self) -> Boxes:
        """Where the catches lie in the last usable photo."""
        boxes = move_boxes(self.boxes, self.pose).clip(0, self.size * 2)
        return move_boxes(boxes, np.linalg.inv(self.placement))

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
        self.ids += ids or [f"{self.id}-{index + 1}" for index in added]
        self.names += names
        self.lengths_mm += [None] * len(names)
        self.boxes = np.concatenate([self.boxes, boxes])
        self.on_card = np.concatenate([self.on_card, np.ones(len(boxes), bool)])
        self.missed = np.concatenate([self.missed, np.zeros(len(boxes), int)])
        self.clarity = np.concatenate([self.clarity, np.full(len(boxes), np.inf)])
        self.touch(added)
        return added

    def touch(self, catches: Indices | list[int]) -> None:
        self._unsaved.update(map(int, catches))

    def save(self, db: Database, frame_id: int, new: Indices | None = None) -> None:
        """What the store lacks is first seen in that frame, and already there unless `new`."""
        arrived = set() if new is None else set(new.tolist())
        rows = [
            (
                *(self.ids[index], self.id, frame_id, index not in arrived, self.lengths_mm[index]),
                *(bool(self.on_card[index]), int(self.missed[index]), float(self.clarity[index])),
                np.array(self.views[index], "<f4").tobytes() if index in self.views else None,
                *self.boxes[index].tolist(),
                *self.names[index],
            )
            for index in sorted(self._unsaved)
        ]
        changing = (
            "on_card",
            "missed",
            "clarity",
            "views",
            "xmin",
            "ymin",
            "xmax",
            "ymax",
            *Name._fields,
        )
        db.conn.executemany(
            "INSERT INTO catches (id, card_id, first_frame_id, already_there, length_mm, "
            f"{', '.join(changing)}, caught) VALUES ({', '.join('?' * (5 + len(changing)))}, "
            "(SELECT time FROM frames WHERE id = ?3)) "
            "ON CONFLICT (id) DO UPDATE SET "
            + ", ".join(f"{column} = excluded.{column}" for column in ("card_id", *changing)),
            rows,
        )
        state = {
            **{
                name: getattr(self, name)
                for name in ("size", "model_id", "colour", "contrast", "turn")
            },
            **{name: getattr(self, name).tolist() for name in ("pose", "placement")},
            "near_misses": [part.tolist() for part in self.near_misses],
            "candidates": [asdict(candidate) for candidate in self.candidates],
        }
        db.execute("UPDATE cards SET state = ? WHERE id = ?", [json.dumps(state), self.id])
        if self.memory and self.memory_unsaved:
            db.execute(
                "INSERT OR REPLACE INTO memories VALUES (?, ?)",
                [self.id, pack(**vars(self.memory))],
            )
        self._unsaved, self.memory_unsaved = set(), False


def load_card(db: Database, card_id: str) -> Card | None:
    """None until a usable frame has shown it."""
    (saved,) = db.execute("SELECT state FROM cards WHERE id = ?", [card_id]).fetchone()
    if saved is None:
        return None
    state = json.loads(saved)
    card = Card(
        card_id,
        tuple(state["size"]),
        np.array(state["pose"], float),
        np.array(state["placement"], float),
        state["model_id"],
        state["colour"],
        state["contrast"],
        Turn(*state["turn"]),
    )
    boxes, light = state["near_misses"]
    card.near_misses = np.reshape(boxes, (-1, 4)), np.reshape(light, (-1, 3))
    card.candidates = [Candidate(**fields) for fields in state["candidates"]]
    for (packed,) in db.execute("SELECT maps FROM memories WHERE card_id = ?", [card_id]):
        card.memory = Memory(**unpack(packed))
    (labels,) = db.execute("SELECT labels FROM models WHERE id = ?", [card.model_id]).fetchone()
    rows = list(db.query("SELECT * FROM catches WHERE card_id = ? ORDER BY rowid", [card_id]))
    boxes = [[row[side] for side in ("xmin", "ymin", "xmax", "ymax")] for row in rows]
    card.ids = [row["id"] for row in rows]
    card.names = [Name(*(row[name] for name in Name._fields)) for row in rows]
    card.lengths_mm = [row["length_mm"] for row in rows]
    card.boxes = np.reshape(boxes, (-1, 4))
    card.on_card = np.array([row["on_card"] for row in rows], bool)
    card.missed = np.array([row["missed"] for row in rows], int)
    card.clarity = np.array([row["clarity"] for row in rows], float)
    width = len(json.loads(labels)) + 1
    card.views = {
        index: list(np.frombuffer(row["views"], "<f4").reshape(-1, width))
        for index, row in enumerate(rows)
        if row["views"]
    }
    return card
