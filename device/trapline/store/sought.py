"""In which frames the trap could name each taught species, and so where that reads zero."""

from collections import defaultdict
from math import inf

from sqlite_utils import Database

from trapline.store.database import column

_LAST_FRAME = "(SELECT coalesce(max(id), 0) FROM frames)"


class Sought:
    """A `told` label is as the frames' messages had it. It may have been relabelled since."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._spans = db.execute("SELECT * FROM taught_spans ORDER BY rowid").fetchall()
        self._relabelled: defaultdict[str, dict[str, str | None]] = defaultdict(dict)
        query = "SELECT card_id, told, iif(is_withdrawn OR merges != '[]', NULL, label) "
        for card_id, told, label in db.execute(query + "FROM relabellings"):
            self._relabelled[card_id][told] = label

    def relabelled(self, card_id: str) -> dict[str, str | None]:
        """Map the labels that have changed on a card to their present ones, or to None."""
        return self._relabelled[card_id]

    def in_frames(self, card_id: str, first_id: int, last_id: int) -> list[str]:
        return self._present(card_id, self._told(first_id, last_id))

    def on_card(self, card_id: str) -> list[str]:
        return self._present(card_id, self.told_on(card_id))

    def told_on(self, card_id: str) -> list[str]:
        if not self._spans:
            return []
        query = "SELECT min(id), max(id) FROM frames WHERE card_id = ?"
        first_id, last_id = self._db.execute(query, [card_id]).fetchone()
        return self._told(first_id, last_id) if first_id else []

    def between(self, start: str, end: str, without: list[int]) -> list[str]:
        """Return what was sought in the usable, dated frames of a span, except for some frames."""
        if not self._spans:
            return []
        rows = self._db.execute(
            "SELECT card_id, min(id), max(id) FROM frames INDEXED BY frames_by_time "
            "WHERE time >= ? AND time < ? AND quality = 'ok' AND clock_trusted "
            f"AND id NOT IN ({', '.join('?' * len(without))}) GROUP BY card_id",
            [start, end, *without],
        )
        return [label for row in rows for label in self.in_frames(*row)]

    def _told(self, first_id: int, last_id: int) -> list[str]:
        spans = self._spans
        return [
            told for told, first, last in spans if first <= last_id and first_id <= (last or inf)
        ]

    def _present(self, card_id: str, told: list[str]) -> list[str]:
        labels = (self._relabelled[card_id].get(label, label) for label in told)
        return list(dict.fromkeys(filter(None, labels)))


def counted_labels(db: Database) -> list[str]:
    """Return the taught species that the trap names by itself now."""
    return column(db, "SELECT told FROM taught_spans WHERE last_frame_id IS NULL ORDER BY rowid")


def trusted_labels(db: Database, card_id: str | None) -> list[str]:
    """Return the counted species, with any whose zeros an undo has just given back."""
    return list(
        dict.fromkeys(counted_labels(db) + (Sought(db).on_card(card_id) if card_id else []))
    )


def begin_span(db: Database, label: str) -> None:
    db.execute(f"INSERT INTO taught_spans VALUES (?, {_LAST_FRAME} + 1, NULL)", [label])


def end_span(db: Database, label: str) -> None:
    query = f"UPDATE taught_spans SET last_frame_id = {_LAST_FRAME} "
    db.execute(query + "WHERE told = ? AND last_frame_id IS NULL", [label])
    db.execute("DELETE FROM taught_spans WHERE last_frame_id < first_frame_id")


def add_relabelling(db: Database, card_id: str, told: str) -> None:
    """Give a label a row on a card, which changes nothing until it is moved or withdrawn."""
    query = "INSERT OR IGNORE INTO relabellings (card_id, told, label) VALUES (?1, ?2, ?2)"
    db.execute(query, [card_id, told])


def copy_relabellings(db: Database, source_id: str, target_id: str) -> None:
    """Let a card that takes over another's frames read their zeros as that one did."""
    db.execute(
        "INSERT OR IGNORE INTO relabellings SELECT ?, told, label, merges, is_withdrawn "
        "FROM relabellings WHERE card_id = ?",
        [target_id, source_id],
    )


def withdraw_others(db: Database, card_id: str, kept: list[str]) -> None:
    """Withdraw a card's zeros for all taught species but these, and give these theirs back."""
    for told in Sought(db).told_on(card_id):
        if told not in kept:
            add_relabelling(db, card_id, told)
    marks = ", ".join("?" * len(kept))
    db.execute(
        f"DELETE FROM relabellings WHERE card_id = ? AND told IN ({marks})", [card_id, *kept]
    )
    query = f"UPDATE relabellings SET is_withdrawn = label NOT IN ({marks}) WHERE card_id = ?"
    db.execute(query, [*kept, card_id])
