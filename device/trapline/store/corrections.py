"""The names that people give. The catch takes the name, and the model's answer moves aside."""

from typing import Any

from sqlite_utils import Database

from trapline.store.catches import Caught, Row
from trapline.store.database import column
from trapline.vision.results import Name

REVIEWED = (
    "corrections CROSS JOIN real_catches AS one ON one.id = corrections.catch_id "
    "LEFT JOIN crops ON crops.catch_id = one.id"
)
_UNREVIEWED = (
    "real_cards CROSS JOIN catches AS one ON card_id = real_cards.id "
    "AND one.id NOT IN (SELECT catch_id FROM corrections) "
    "LEFT JOIN crops ON crops.catch_id = one.id"
)


def find_catch(db: Database, catch_id: str) -> Row | None:
    """Return a catch with the model's own answer, and when it was `corrected` if it was."""
    answer = ", ".join(
        f"iif(time IS NULL, {part}, model_{part}) AS model_{part}"
        for part in ("label", "abstention", "taxon")
    )
    query = (
        f"SELECT real_catches.*, time AS corrected, {answer} FROM real_catches "
        "LEFT JOIN corrections ON catch_id = id WHERE id = ?"
    )
    return next(db.query(query, [catch_id]), None)


def rename_catch(db: Database, catch_id: str, name: Name, dismissed: bool) -> None:
    """Settle a catch's name. Without `views`, the model does not look at it again."""
    db.execute(
        "UPDATE catches SET label = ?, abstention = ?, taxon = ?, dismissed = ?, views = NULL "
        "WHERE id = ?",
        [name.label, name.abstention, name.taxon, dismissed, catch_id],
    )


def delete_catch(db: Database, catch_id: str) -> None:
    for table in ("corrections", "crops"):
        db.execute(f"DELETE FROM {table} WHERE catch_id = ?", [catch_id])
    db.execute("DELETE FROM catches WHERE id = ?", [catch_id])


def corrected_on(db: Database, card_id: str) -> list[str]:
    query = "SELECT catch_id FROM corrections JOIN catches ON id = catch_id WHERE card_id = ?"
    return column(db, query, card_id)


def count_by_namer(db: Database, card_id: str | None) -> tuple[Caught, Caught]:
    """Count the catches of one card, or of all, by label: the model's, and then people's."""
    query = "SELECT label, count(*) FROM {} WHERE coalesce(card_id = ?, 1) GROUP BY label"
    # Counting the model's directly would read every catch.
    totals, named = (
        dict(db.execute(query.format(source), [card_id]))
        for source in ("real_catches", "corrections CROSS JOIN real_catches ON id = catch_id")
    )
    return {label: number - named.get(label, 0) for label, number in totals.items()}, named


def newest_pictured(
    db: Database, label: str | None, by_person: bool, card_id: str | None, limit: int
) -> list[Any]:
    """Return the traits, ID, abstention and guess of the newest catches that have a crop."""
    source, order = (REVIEWED, "time") if by_person else (_UNREVIEWED, "number")
    return db.execute(
        f"SELECT traits, one.id, abstention, iif(label IS NULL, guess, NULL) FROM {source} "
        "WHERE label IS ? AND coalesce(card_id = ?, 1) AND traits IS NOT NULL "
        f"ORDER BY {order} DESC LIMIT ?",
        [label, card_id, limit],
    ).fetchall()


def last_named(db: Database) -> tuple[str, list[str]] | None:
    """Return the label that a person gave last, and the catches that got it then."""
    rows = db.execute(
        f"SELECT label, one.id FROM {REVIEWED} "
        "WHERE time = (SELECT time FROM corrections ORDER BY rowid DESC LIMIT 1)"
    ).fetchall()
    return (rows[0][0], [catch_id for _, catch_id in rows]) if rows else None
