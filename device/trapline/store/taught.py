"""The names that teaching has given. The catch takes the name, and the model's moves aside."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from sqlite_utils import Database

from trapline.store.database import column, value
from trapline.vision.results import Name


class TaughtName(NamedTuple):
    label: str
    confidence: float
    model_name: Name


def taught_names(db: Database, catch_ids: Iterable[str]) -> dict[str, TaughtName]:
    rows = db.execute(
        "SELECT catch_id, label, confidence, model_name FROM json_each(?) "
        "CROSS JOIN taught_names ON catch_id = value",
        [json.dumps(list(catch_ids))],
    )
    return {row[0]: TaughtName(row[1], row[2], Name(*json.loads(row[3]))) for row in rows}


def namer(db: Database, catch_id: str) -> str:
    """Return who gave a catch its present name: `person`, `taught` or `model`."""
    query = (
        "SELECT CASE WHEN id IN (SELECT catch_id FROM corrections) THEN 'person' "
        "WHEN catches.label = taught.label THEN 'taught' ELSE 'model' END FROM catches "
        "LEFT JOIN taught_names AS taught ON catch_id = id WHERE id = ?"
    )
    return value(db, query, catch_id)


def put_taught_name(db: Database, catch_id: str, taught: TaughtName | None) -> None:
    if taught is None:
        db.execute("DELETE FROM taught_names WHERE catch_id = ?", [catch_id])
        return
    db.execute(
        "INSERT INTO taught_names (catch_id, label, confidence, model_name) "
        "VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET "
        "merges = iif(label = ?2, merges, '[]'), label = ?2, confidence = ?3, model_name = ?4",
        [catch_id, taught.label, taught.confidence, json.dumps(taught.model_name)],
    )


def put_name(db: Database, catch_id: str, name: Name, is_settled: bool) -> None:
    """Store a catch's name. Without `views`, the model does not look at it again."""
    db.execute(
        f"UPDATE catches SET ({', '.join(Name._fields)}) = ({', '.join('?' * len(name))}), "
        "views = iif(?, NULL, views) WHERE id = ?",
        [*name, is_settled, catch_id],
    )


def put_overruled_name(db: Database, catch_id: str, name: Name) -> None:
    """Change the answer that a catch goes back to if a person takes theirs back."""
    db.execute(
        "UPDATE corrections SET model_label = ?, model_abstention = ?, model_taxon = ? "
        "WHERE catch_id = ?",
        [name.label, name.abstention, name.taxon, catch_id],
    )


def count_taught(db: Database) -> dict[str, int]:
    """Count the catches whose present name is a taught one, by label."""
    query = (
        "SELECT one.label, count(*) FROM taught_names CROSS JOIN counted_catches AS one "
        "ON id = catch_id AND one.label = taught_names.label "
        "WHERE id NOT IN (SELECT catch_id FROM corrections) GROUP BY 1"
    )
    return dict(db.execute(query))


def doubted(db: Database) -> list[str]:
    """Return the catches whose taught name a person has turned down, now or earlier."""
    return column(
        db,
        "SELECT id FROM taught_names AS taught CROSS JOIN catches ON id = taught.catch_id "
        "WHERE catches.label IS NOT taught.label OR (id, taught.label) IN "
        "(SELECT catch_id, label FROM rejections)",
    )


def by_card(db: Database, catch_ids: Iterable[str]) -> dict[str, list[str]]:
    rows = db.execute(
        "SELECT card_id, json_group_array(one.id) FROM json_each(?) "
        "CROSS JOIN real_catches AS one ON one.id = value GROUP BY card_id",
        [json.dumps(list(dict.fromkeys(catch_ids)))],
    )
    return {card_id: json.loads(ids) for card_id, ids in rows}


def move_label(db: Database, old: str, new: str, is_merge: bool) -> list[str]:
    """Put one label for another in all that was taught, and return the catches that had it."""
    merges = "json_insert(merges, '$[#]', ?1)" if is_merge else "merges"
    return _move(db, f"label = ?2, merges = {merges}", "label = ?1", old, new)


def unmerge_label(db: Database, old: str) -> list[str]:
    """Give a label back to what had it before it was merged away, and return those catches."""
    change = "label = ?1, merges = json_remove(merges, '$[#-1]')"
    return _move(db, change, "json_extract(merges, '$[#-1]') = ?1", old)


def _move(db: Database, change: str, where: str, *labels: str) -> list[str]:
    catch_ids = column(db, f"SELECT catch_id FROM taught_names WHERE {where}", labels[0])
    for table in ("taught_names", "bundled_examples", "relabellings"):
        db.execute(f"UPDATE {table} SET {change} WHERE {where}", labels)
    return catch_ids
