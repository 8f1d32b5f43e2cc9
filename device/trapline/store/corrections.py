"""The names that people give. The catch takes the name, and the model's answer moves aside."""

from sqlite_utils import Database

from trapline.store.catches import Row
from trapline.store.database import column
from trapline.vision.results import Name

REVIEWED = (
    "corrections CROSS JOIN real_catches AS one ON one.id = corrections.catch_id "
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
    db.execute(
        "UPDATE catches SET label = ?, abstention = ?, taxon = ?, dismissed = ? WHERE id = ?",
        [name.label, name.abstention, name.taxon, dismissed, catch_id],
    )


def delete_catch(db: Database, catch_id: str) -> None:
    for table in ("corrections", "crops"):
        db.execute(f"DELETE FROM {table} WHERE catch_id = ?", [catch_id])
    db.execute("DELETE FROM catches WHERE id = ?", [catch_id])


def corrected_on(db: Database, card_id: str) -> list[str]:
    query = "SELECT catch_id FROM corrections JOIN catches ON id = catch_id WHERE card_id = ?"
    return column(db, query, card_id)
