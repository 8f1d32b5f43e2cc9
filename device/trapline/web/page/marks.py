"""The marks that `marked-photo.js` draws on a photo of the card."""

from collections.abc import Iterable
from typing import Any

from sqlite_utils import Database

from trapline.store.piles import taught_on
from trapline.store.species import roles
from trapline.web.chart import styles_of

# A catch's ID, label and abstention, whether it is new, and its box.
Mark = tuple[str, str | None, str | None, bool, list[float]]


def circle(box: list[float]) -> list[int]:
    """Return the x and y of a box's middle, and the radius of its mark."""
    left, top, right, bottom = box
    return [
        round(twice / 2) for twice in (left + right, top + bottom, max(right - left, bottom - top))
    ]


def mark_data(db: Database, card_id: str, marks: Iterable[Mark]) -> dict[str, Any]:
    """List the marks compactly, as there may be thousands: ID, kind, is new, x, y and radius."""
    kinds: dict[tuple[str | None, str | None, bool], int] = {}
    rows, style_of, taught = [], styles_of(roles(db)), taught_on(db, card_id)
    for catch_id, label, abstention, is_new, box in marks:
        kind = kinds.setdefault((label, abstention, catch_id in taught), len(kinds))
        rows.append([catch_id.removeprefix(card_id), kind, int(is_new), *circle(box)])
    return {
        "card": card_id,
        "kinds": [
            (
                f"auto: {label}" if is_taught else label,
                *style_of.get(label, ("unspecified", "species-0")),
            )
            if label
            else (abstention, "unnamed", "unnamed")
            for label, abstention, is_taught in kinds
        ],
        "marks": rows,
    }
