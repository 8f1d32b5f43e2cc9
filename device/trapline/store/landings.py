"""When each catch landed, which is known only as the span between two photos."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sqlite_utils import Database

from trapline.store.database import value
from trapline.store.frames import first_frame_id


class Landing(NamedTuple):
    catch_id: str
    card_id: str
    # The first frame that showed it, with that frame's name and model.
    frame_id: int
    image: str
    model_id: str
    # The times of the card's usable frame before that one, and of that one. Each is None if
    # its clock was not trusted.
    after: str | None
    by: str | None
    already_there: bool
    label: str | None
    abstention: str | None
    taxon: str | None
    # `person`, `taught` or `model`, and how sure the trap was.
    named_by: str
    confidence: float | None
    length_mm: float | None
    on_card: bool


class Caught(NamedTuple):
    catch_id: str
    label: str | None
    abstention: str | None
    frame_id: int
    already_there: bool


_LANDINGS = """
SELECT one.id, one.card_id, first_frame_id, name, model_id,
    iif(already_there, NULL, (
        SELECT iif(clock_trusted, time, NULL) FROM frames WHERE +card_id = one.card_id
        AND id >= :first AND id < first_frame_id AND quality = 'ok' ORDER BY id DESC LIMIT 1
    )),
    iif(clock_trusted, frames.time, NULL), already_there, one.label, abstention, taxon,
    CASE WHEN corrections.time NOT NULL THEN 'person'
        WHEN one.label = taught.label THEN 'taught' ELSE 'model' END,
    iif(corrections.time IS NULL AND one.label NOT NULL, one.confidence, NULL),
    length_mm, on_card
FROM {catches} AS one CROSS JOIN frames ON frames.id = first_frame_id
LEFT JOIN corrections ON corrections.catch_id = one.id
LEFT JOIN taught_names AS taught ON taught.catch_id = one.id
"""


def landings_on(db: Database, card_id: str) -> Iterator[Landing]:
    """Yield the catches that count on a card, in the order in which they landed."""
    query = _LANDINGS.format(catches="counted_catches")
    query += "WHERE one.card_id = :card ORDER BY first_frame_id, position"
    values = {"card": card_id, "first": first_frame_id(db, card_id)}
    return map(Landing._make, db.execute(query, values))


def landing_of(db: Database, catch_id: str) -> Landing | None:
    """Return a catch's landing. For a duplicate on a merged card, it is that of its twin."""
    for one in (catch_id, value(db, "SELECT catch_id FROM twins WHERE duplicate_id = ?", catch_id)):
        if card_id := value(db, "SELECT card_id FROM real_catches WHERE id = ?", one):
            query = _LANDINGS.format(catches="real_catches") + "WHERE one.id = :id"
            values = {"id": one, "first": first_frame_id(db, card_id)}
            return Landing(*db.execute(query, values).fetchone())
    return None


def caught_on(db: Database, card_id: str) -> list[Caught]:
    """Return the catches that count on a card, in the order in which they landed."""
    rows = db.execute(
        "SELECT id, label, abstention, first_frame_id, already_there FROM counted_catches "
        "WHERE card_id = ? ORDER BY first_frame_id, position",
        [card_id],
    )
    return list(map(Caught._make, rows))


def landing_frames(db: Database) -> dict[str, list[int]]:
    """Return, for each card, the IDs of the frames in which an insect landed, in order."""
    landings = defaultdict(list)
    query = "SELECT DISTINCT card_id, first_frame_id FROM new_catches ORDER BY 2"
    for card_id, frame_id in db.execute(query):
        landings[card_id].append(frame_id)
    return landings


def twins_on(db: Database, card_id: str) -> list[tuple[str, str]]:
    """Return each ID of a card's catch that an undo has paired, with the insect's other ID."""
    pairs = "SELECT catch_id AS own, duplicate_id AS other FROM twins UNION ALL SELECT * FROM twins"
    query = f"SELECT own, other FROM ({pairs}) CROSS JOIN catches ON id = own WHERE card_id = ?"
    return db.execute(query, [card_id]).fetchall()
