"""The `cards` table: when each card was opened and closed, and which came after which."""

from typing import NamedTuple

from sqlite_utils import Database

from trapline.store.database import column, value

# This many closed cards are recognised if they come back.
REMEMBERED_CARDS = 3


class CardRow(NamedTuple):
    id: str
    opened: str
    closed: str | None
    opened_by: str
    follows: str | None
    merged_into: str | None
    # False until a usable frame has shown it.
    was_seen: bool


_COLUMNS = "id, opened, closed, opened_by, follows, merged_into, state IS NOT NULL"


def all_cards(db: Database) -> list[CardRow]:
    """Return the cards that really were cards, oldest first."""
    rows = db.execute(f"SELECT {_COLUMNS} FROM real_cards ORDER BY number")
    return list(map(CardRow._make, rows))


def every_card_id(db: Database) -> set[str]:
    return set(column(db, "SELECT id FROM cards"))


def card_row(db: Database, card_id: str) -> CardRow:
    return CardRow(*db.execute(f"SELECT {_COLUMNS} FROM cards WHERE id = ?", [card_id]).fetchone())


def real_card_id(db: Database, card_id: str) -> str | None:
    """Return a card's ID or, if it was merged, that of the card that it is part of."""
    return value(db, "SELECT coalesce(merged_into, id) FROM cards WHERE id = ?", card_id)


def current_card(db: Database) -> CardRow | None:
    row = db.execute(f"SELECT {_COLUMNS} FROM cards WHERE closed IS NULL").fetchone()
    return row and CardRow(*row)


def first_opened(db: Database) -> str | None:
    return value(db, "SELECT opened FROM cards WHERE state IS NOT NULL ORDER BY number LIMIT 1")


def recent_cards(db: Database) -> list[str]:
    """Return the IDs of the last cards closed, latest first."""
    return column(
        db,
        "SELECT id FROM real_cards WHERE closed IS NOT NULL AND state IS NOT NULL "
        "ORDER BY (SELECT max(id) FROM frames WHERE card_id = real_cards.id) DESC LIMIT ?",
        REMEMBERED_CARDS,
    )


def add_card(db: Database, card_id: str, opened: str, by: str, follows: str | None) -> None:
    """Add a card, and forget the look of those that are no longer recognised."""
    query = "INSERT INTO cards (id, opened, opened_by, follows) VALUES (?, ?, ?, ?)"
    db.execute(query, [card_id, opened, by, follows])
    kept = recent_cards(db)
    db.execute(f"DELETE FROM memories WHERE card_id NOT IN ({','.join('?' * len(kept))})", kept)


def update_card(db: Database, card_id: str, **columns: str | None) -> None:
    changes = ", ".join(f"{name} = :{name}" for name in columns)
    db.execute(f"UPDATE cards SET {changes} WHERE id = :id", {"id": card_id, **columns})


def merge_card(db: Database, card_id: str, into: str) -> None:
    db.execute("UPDATE frames SET card_id = ? WHERE card_id = ?", [into, card_id])
    update_card(db, card_id, merged_into=into)
