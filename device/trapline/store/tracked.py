"""Save and load what tracking knows, so that a restart changes no decision."""

import json

import numpy as np
from sqlite_utils import Database

from trapline.arrays import Floats, Indices
from trapline.packing import pack, unpack
from trapline.store.corrections import corrected_on
from trapline.store.database import value
from trapline.store.frames import usable_before
from trapline.tracking.card import Candidate, TrackedCard, Walk
from trapline.tracking.memory import Memory
from trapline.vision.framing import Viewport, Window
from trapline.vision.results import Name
from trapline.vision.turn import Turn

_SIDES = ("xmin", "ymin", "xmax", "ymax")
# The fields of a card that JSON holds as they are. An older store may lack some.
_PLAIN = ("colour", "frames", "issued", "has_seemed_bare", "coarse_crops", "zoom")


def save_scan(db: Database, model_id: str, scan: dict[str, Floats]) -> None:
    db.execute("INSERT OR REPLACE INTO last_scan VALUES (1, ?, ?)", [model_id, pack(**scan)])


def load_scan(db: Database, model_id: str) -> dict[str, Floats] | None:
    packed = value(db, "SELECT scan FROM last_scan WHERE model_id = ?", model_id)
    return packed and unpack(packed)


def save_card(
    db: Database,
    card: TrackedCard,
    frame_id: int,
    new: Indices | None = None,
    ages: dict[int, int] | None = None,
) -> None:
    """Write what has changed. What is added arrived if it is in `new`.

    It dates from that frame, or from as many usable frames before as `ages` has for its row.
    """
    dates = {row: usable_before(db, frame_id, age) for row, age in (ages or {}).items() if age}
    arrived = set() if new is None else set(new.tolist())
    rows = [
        (
            *(card.ids[index], card.id, dates.get(index, frame_id)),
            *(index not in arrived, card.lengths_mm[index]),
            *(bool(card.on_card[index]), int(card.missed[index]), float(card.clarity[index])),
            np.array(card.views[index], "<f4").tobytes() if index in card.views else None,
            *card.boxes[index].tolist(),
            *card.names[index],
        )
        for index in sorted(card.unsaved)
    ]
    changing = ("on_card", "missed", "clarity", "views", *_SIDES, *Name._fields)
    db.conn.executemany(
        "INSERT INTO catches (id, card_id, first_frame_id, already_there, length_mm, "
        f"{', '.join(changing)}, caught) VALUES ({', '.join('?' * (5 + len(changing)))}, "
        "(SELECT time FROM frames WHERE id = ?3)) "
        "ON CONFLICT (id) DO UPDATE SET "
        + ", ".join(f"{column} = excluded.{column}" for column in ("card_id", *changing)),
        rows,
    )
    state = {
        **{name: getattr(card, name) for name in (*_PLAIN, "size", "model_id", "turn", "viewport")},
        **{name: getattr(card, name).tolist() for name in ("pose", "placement", "rest")},
        "watched": card.candidates,
        "walks": card.walks,
    }
    db.execute("UPDATE cards SET state = ? WHERE id = ?", [json.dumps(state), card.id])
    if card.memory and card.memory_unsaved:
        db.execute(
            "INSERT OR REPLACE INTO memories VALUES (?, ?)",
            [card.id, pack(**vars(card.memory))],
        )
    card.unsaved, card.memory_unsaved = set(), False


def load_card(db: Database, card_id: str) -> TrackedCard | None:
    """Read a card, or return None until a usable frame has shown it."""
    (saved,) = db.execute("SELECT state FROM cards WHERE id = ?", [card_id]).fetchone()
    if saved is None:
        return None
    state = json.loads(saved)
    card = TrackedCard(
        card_id,
        tuple(state["size"]),
        np.array(state["pose"], float),
        np.array(state["placement"], float),
        state["model_id"],
        turn=Turn(*state["turn"]),
        rest=np.array(state.get("rest", np.eye(3))),
        candidates=[Candidate(*fields) for fields in state.get("watched", ())],
        walks={catch_id: Walk(*walk) for catch_id, walk in state.get("walks", {}).items()},
        **{name: state[name] for name in _PLAIN if name in state},
    )
    if state.get("viewport"):
        field, window, *scales = state["viewport"]
        card.viewport = Viewport(Window(*field), Window(*window), *scales)
    for (packed,) in db.execute("SELECT maps FROM memories WHERE card_id = ?", [card_id]):
        maps = unpack(packed)
        card.memory = Memory(**{"ages": np.zeros_like(maps["ink"]), **maps})
    (labels,) = db.execute("SELECT labels FROM models WHERE id = ?", [card.model_id]).fetchone()
    rows = list(db.query("SELECT * FROM catches WHERE card_id = ? ORDER BY rowid", [card_id]))
    boxes = [[row[side] for side in _SIDES] for row in rows]
    card.ids = [row["id"] for row in rows]
    last = (
        "SELECT max(substr(id, length(?1) + 1) + 0) FROM catches WHERE id > ?1 AND id < ?1 || ':'"
    )
    card.issued = max(card.issued, value(db, last, f"{card_id}-") or 0)
    card.named_by_person = set(corrected_on(db, card_id))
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
