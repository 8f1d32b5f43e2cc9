"""What people have said about each catch: a name, a name that it is not, or "skip"."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from sqlite_utils import Database

from trapline.store.catches import Row
from trapline.store.database import column

# An insect of no species that is counted. It stays an abstention, and no label can be this.
OTHER = "@other"


class Verdict(NamedTuple):
    # A species, `debris` or OTHER, and when it was given. None if no person has named the catch.
    name: str | None = None
    time: str | None = None
    is_skipped: bool = False
    # The labels that the trap proposed, and a person turned down.
    rejected: tuple[str, ...] = ()

    def says_the_same(self, other: "Verdict") -> bool:
        return self._replace(time=None) == other._replace(time=None)

    def relabelled(self, old: str, new: str) -> "Verdict":
        name = new if self.name == old else self.name
        rejected = {new if label == old else label for label in self.rejected} - {name}
        return self._replace(name=name, rejected=tuple(sorted(rejected)))


def verdicts_of(db: Database, catch_ids: Iterable[str]) -> dict[str, Verdict]:
    """Return the verdict on each of these catches that is in the ledger."""
    rows = db.execute(
        "SELECT one.id, iif(time IS NULL, NULL, coalesce(label, ?)), time, "
        "one.id IN (SELECT catch_id FROM skips), "
        "(SELECT json_group_array(label) FROM rejections WHERE catch_id = one.id) "
        "FROM json_each(?) CROSS JOIN real_catches AS one ON one.id = value "
        "LEFT JOIN corrections ON catch_id = one.id",
        [OTHER, json.dumps(list(catch_ids))],
    )
    return {
        catch_id: Verdict(name, time, bool(is_skipped), tuple(sorted(json.loads(rejected))))
        for catch_id, name, time, is_skipped, rejected in rows
    }


def put_verdict(db: Database, catch: Row, verdict: Verdict) -> None:
    """Store all of a verdict except its name, which goes on the catch itself."""
    for table in ("corrections", "skips", "rejections"):
        db.execute(f"DELETE FROM {table} WHERE catch_id = ?", [catch["id"]])
    if verdict.name:
        db.execute(
            "INSERT INTO corrections (catch_id, time, model_label, model_abstention, model_taxon) "
            "VALUES (:id, :time, :model_label, :model_abstention, :model_taxon)",
            {**catch, "time": verdict.time},
        )
    if verdict.is_skipped:
        db.execute("INSERT INTO skips VALUES (?)", [catch["id"]])
    for label in verdict.rejected:
        db.execute("INSERT INTO rejections VALUES (?, ?)", [catch["id"], label])


def judged_as(db: Database, label: str) -> list[str]:
    """Return the catches that a person has given a label, or has refused it."""
    return column(
        db,
        "SELECT id FROM corrections CROSS JOIN real_catches ON id = catch_id WHERE label = ?1 "
        "UNION SELECT id FROM rejections CROSS JOIN real_catches ON id = catch_id "
        "WHERE rejections.label = ?1",
        label,
    )
