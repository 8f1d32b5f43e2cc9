"""The `models` and `species` tables: the labels that a model or a person can give."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from sqlite_utils import Database

from trapline.bundle import Manifest, Species
from trapline.messages.kinds import Role
from trapline.store.database import column


class SpeciesRow(NamedTuple):
    # Its place in the list, which gives it its colour on the page.
    rowid: int
    role: Role
    taxonomy: str
    chosen_role: Role | None
    # The trap does not learn it.
    is_forgotten: bool


def add_model(db: Database, manifest: Manifest) -> None:
    values = [manifest.model_id, json.dumps(manifest.labels)]
    db.execute("INSERT OR IGNORE INTO models VALUES (?, ?)", values)
    learn_species(db, manifest.species)


def labels_by_model(db: Database) -> dict[str, list[str]]:
    return {id_: json.loads(labels) for id_, labels in db.execute("SELECT id, labels FROM models")}


def roles(db: Database) -> dict[str, Role]:
    return dict(db.execute("SELECT label, coalesce(chosen_role, role) FROM species ORDER BY rowid"))


def forgotten(db: Database) -> set[str]:
    return set(column(db, "SELECT label FROM species WHERE is_forgotten"))


def species_rows(db: Database) -> dict[str, SpeciesRow]:
    rows = db.execute(f"SELECT label, {', '.join(SpeciesRow._fields)} FROM species")
    return {label: SpeciesRow(*row) for label, *row in rows}


def put_species(db: Database, label: str, row: SpeciesRow) -> None:
    """Write a species' row, in its own place in the list if no other species has taken that."""
    drop_species(db, label)
    db.execute(
        f"INSERT INTO species (label, {', '.join(SpeciesRow._fields)}) "
        "VALUES (?1, iif(?2 IN (SELECT rowid FROM species), NULL, ?2), ?3, ?4, ?5, ?6)",
        [label, *row],
    )


def drop_species(db: Database, label: str) -> None:
    db.execute("DELETE FROM species WHERE label = ?", [label])


def scientific_names(db: Database) -> dict[str, str]:
    query = "SELECT label, json_extract(taxonomy, '$[#-1]') FROM species WHERE taxonomy != '[]'"
    return dict(db.execute(query))


def learn_species(db: Database, species: Iterable[Species]) -> None:
    """Add species. A role or a taxonomy that is known stays, unless another is given."""
    with db.atomic():
        db.conn.executemany(
            "INSERT INTO species (label, role, taxonomy) VALUES (?1, ?2, ?3) "
            "ON CONFLICT DO UPDATE SET "
            "role = iif(?2 = 'unspecified', role, ?2), taxonomy = iif(?3 = '[]', taxonomy, ?3)",
            [(one.label, one.role, json.dumps(one.taxonomy)) for one in species],
        )


def replace_label(db: Database, old: str, new: str) -> None:
    db.execute("UPDATE catches SET label = ? WHERE label = ?", [new, old])
    forget_unused_species(db)


def forget_unused_species(db: Database) -> None:
    """Drop a person's species that no catch or example has, such as a misspelt one."""
    db.execute(
        "DELETE FROM species WHERE label NOT IN (SELECT value FROM models, json_each(labels)) "
        "AND label NOT IN (SELECT label FROM corrections CROSS JOIN catches ON id = catch_id "
        "WHERE label IS NOT NULL) AND label NOT IN (SELECT label FROM taught_names) "
        "AND label NOT IN (SELECT label FROM bundled_examples WHERE label IS NOT NULL)"
    )
