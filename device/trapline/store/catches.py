"""Read and add up the catches that count."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from sqlite_utils import Database

from trapline.store.database import column, value
from trapline.store.sought import Sought

Row = dict[str, Any]
# The label None is the abstentions.
Caught = dict[str | None, int]


@dataclass(frozen=True)
class Totals:
    counts: dict[str, int]
    abstentions: int

    @classmethod
    def of(cls, caught: Caught, labels: list[str]) -> "Totals":
        """Split counts into named ones and abstentions. `labels` read zero if none was caught."""
        named = {label: number for label, number in caught.items() if label is not None}
        return cls(dict.fromkeys(labels, 0) | named, caught.get(None, 0))


def card_totals(
    db: Database, card_id: str, only: Literal["on_card", "already_there", None] = None
) -> Totals:
    """Total a card's catches. A species reads zero only if the trap could name it there."""
    label_lists = column(
        db,
        "SELECT labels FROM models WHERE EXISTS (SELECT 1 FROM frames "
        "WHERE card_id = ? AND model_id = models.id AND quality = 'ok') ORDER BY rowid",
        card_id,
    )
    caught = _by_label(db, f"counted_catches WHERE card_id = ? AND {only or 1}", card_id)
    of_models = [label for labels in label_lists for label in json.loads(labels)]
    return Totals.of(caught, [*of_models, *Sought(db).on_card(card_id)] if of_models else [])


def count_by_label(db: Database, catch_ids: list[str]) -> Caught:
    source = "json_each(?) CROSS JOIN counted_catches AS one ON one.id = value"
    return _by_label(db, source, json.dumps(catch_ids))


def new_by_frame(db: Database, card_id: str | None) -> list[tuple[int, str | None, int]]:
    """Count a card's new catches by their first frame's ID and their label."""
    query = (
        "SELECT first_frame_id, label, count(*) FROM new_catches WHERE card_id = ? GROUP BY 1, 2"
    )
    return db.execute(query, [card_id]).fetchall()


def new_ever(db: Database) -> Caught:
    return _by_label(db, "new_catches")


def new_undated(db: Database) -> Caught:
    """Count the new catches whose first frame's time is not trusted."""
    untrusted = "SELECT id FROM frames INDEXED BY frames_by_time WHERE NOT clock_trusted"
    return _by_label(db, f"new_catches WHERE first_frame_id IN ({untrusted})")


def count_undated(db: Database, label: str | None, start: str, end: str) -> int:
    """Count those of `count_new` whose first frame's time is not trusted."""
    query = (
        "SELECT count(*) FROM new_catches CROSS JOIN frames ON frames.id = first_frame_id "
        "WHERE label IS ? AND caught >= ? AND caught < ? AND NOT clock_trusted"
    )
    return value(db, query, label, start, end)


def count_new(
    db: Database, label: str | None, start: str, end: str, abstention: str | None = None
) -> int:
    """Count the new catches from `start` up to, but without, `end`."""
    query = "SELECT count(*) FROM new_catches WHERE label IS ? AND caught >= ? AND caught < ?"
    if abstention:
        return value(db, f"{query} AND abstention = ?", label, start, end, abstention)
    return value(db, query, label, start, end)


def first_sight(db: Database, catch_id: str) -> tuple[str, bool, bool]:
    """Return when a catch first showed, whether that time is trusted, and if it was no arrival."""
    query = (
        "SELECT caught, clock_trusted, already_there FROM catches "
        "JOIN frames ON frames.id = first_frame_id WHERE catches.id = ?"
    )
    return db.execute(query, [catch_id]).fetchone()


def catch_marks(db: Database, card_id: str, since: str) -> list[tuple[str, str, str, bool]]:
    """Return each catch's ID, label and abstention, and whether it has arrived since a time."""
    return db.execute(
        "SELECT id, label, abstention, NOT already_there AND caught >= ? "
        "AND (SELECT clock_trusted FROM frames WHERE id = first_frame_id) "
        "FROM counted_catches WHERE card_id = ?",
        [since, card_id],
    ).fetchall()


def catches_of(db: Database, card_id: str) -> Iterator[Row]:
    """Yield a card's catches in order, with their first model and when they were `corrected`."""
    return db.query(
        "SELECT one.*, model_id, corrections.time AS corrected, "
        "one.label = (SELECT label FROM taught_names WHERE catch_id = one.id) AS is_taught "
        "FROM counted_catches AS one "
        "JOIN frames ON frames.id = first_frame_id LEFT JOIN corrections ON catch_id = one.id "
        "WHERE one.card_id = ? ORDER BY first_frame_id, position",
        [card_id],
    )


def _by_label(db: Database, source: str, *values: object) -> Caught:
    return dict(db.execute(f"SELECT label, count(*) FROM {source} GROUP BY label", values))
