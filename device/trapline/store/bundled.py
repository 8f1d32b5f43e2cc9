"""The examples that came in a bundle: the one in use, or one that a person has uploaded."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlite_utils import Database


class Labelling(NamedTuple):
    """What is known of an example, apart from its picture."""

    # The bundle's own label. The trap's differs once a person has renamed or merged the species.
    given_as: str | None
    label: str | None
    merges: str
    # Whether the bundle had shown the species to be reliable.
    was_counted: bool
    # The rest of the example, as JSON.
    details: str


class Bundled(NamedTuple):
    digest: str
    labelling: Labelling
    picture: bytes
    vector: bytes | None = None


_LABELLING = ", ".join(Labelling._fields)


def bundled(db: Database, with_pictures: bool) -> list[Bundled]:
    """Return each example once. One that lacks features always has its picture."""
    rows = db.execute(
        f"SELECT digest, {_LABELLING}, iif(? OR vector IS NULL, picture, x''), vector "
        "FROM bundled_examples WHERE is_uploaded "
        "OR digest NOT IN (SELECT digest FROM bundled_examples WHERE is_uploaded) ORDER BY rowid",
        [with_pictures],
    )
    return [Bundled(row[0], Labelling(*row[1:-2]), *row[-2:]) for row in rows]


def labellings(db: Database, is_uploaded: bool) -> dict[str, Labelling]:
    """Return those of the uploaded examples, or of the bundle in use, by digest."""
    query = f"SELECT digest, {_LABELLING} FROM bundled_examples WHERE is_uploaded = ?"
    return {digest: Labelling(*row) for digest, *row in db.execute(query, [is_uploaded])}


def add_bundled(db: Database, examples: Iterable[Bundled], is_uploaded: bool) -> None:
    db.conn.executemany(
        f"INSERT INTO bundled_examples (digest, is_uploaded, picture, {_LABELLING}) "
        f"VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET ({_LABELLING}) = "
        "(?4, ?5, ?6, ?7, ?8)",
        [(one.digest, is_uploaded, one.picture, *one.labelling) for one in examples],
    )


def restore_uploaded(db: Database, earlier: Mapping[str, Labelling | None]) -> None:
    """Give uploaded examples their earlier labellings, and drop those that had none."""
    where = "WHERE digest = ? AND is_uploaded"
    for digest, labelling in earlier.items():
        if labelling:
            query = f"UPDATE bundled_examples SET ({_LABELLING}) = (?, ?, ?, ?, ?) {where}"
            db.execute(query, [*labelling, digest])
        else:
            db.execute(f"DELETE FROM bundled_examples {where}", [digest])


def drop_models_examples(db: Database) -> None:
    db.execute("DELETE FROM bundled_examples WHERE NOT is_uploaded")


def save_bundled_features(db: Database, vectors: dict[str, bytes]) -> None:
    db.conn.executemany(
        "UPDATE bundled_examples SET vector = ?2 WHERE digest = ?1", vectors.items()
    )
