"""The species that a model or a person has named, and what may be a label."""

import json
import re
import unicodedata
from collections.abc import Iterable

from sqlite_utils import Database

from trapline.bundle import Species
from trapline.errors import ChangeError
from trapline.ledger.store import value
from trapline.mqtt.messages import DEBRIS, MAX_BYTES, Role
from trapline.text import is_formula

MAX_LABEL_CHARS = 60
# For all labels together. A `counts` message lists each four times, and must fit.
_MAX_LABEL_BYTES = MAX_BYTES // 5
_NOT_IN_FOLDER_NAMES = '/\\<>:"|?*'
_OF_MODELS = "SELECT json_each.value FROM models, json_each(labels)"
_HEADINGS = ("not named", "abstentions", "date", "image", "caught", "notes", "trap", "site")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def roles(db: Database) -> dict[str, Role]:
    return dict(db.execute("SELECT label, role FROM species ORDER BY rowid").fetchall())


def learn_species(db: Database, species: Iterable[Species]) -> None:
    """A role that is known stays, unless another is given."""
    with db.atomic():
        db.conn.executemany(
            "INSERT INTO species VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET "
            "role = iif(?2 = 'unspecified', role, ?2), taxonomy = iif(?3 = '[]', taxonomy, ?3)",
            [(one.label, one.role, json.dumps(one.taxonomy)) for one in species],
        )


def forget_unused_species(db: Database) -> None:
    """So that a misspelt name goes when its last catch is renamed."""
    db.execute(
        f"DELETE FROM species WHERE label NOT IN ({_OF_MODELS}) AND label NOT IN "
        "(SELECT label FROM corrections CROSS JOIN catches ON id = catch_id)"
    )


def respellings(db: Database) -> dict[str, str]:
    """A person's labels that a model writes in another case or spacing, with the model's."""
    of_models = [label for (label,) in db.execute(_OF_MODELS)]
    spelt = {_tidy(label).casefold(): label for label in of_models}
    return {
        label: spelt[key]
        for label in roles(db)
        if label not in of_models and (key := _tidy(label).casefold()) in spelt
    }


def _tidy(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).split())


def resolve_label(db: Database, typed: str, role: Role) -> str:
    """Return a known label, whatever its case and spacing, or else add it as a new one."""
    known = roles(db)
    label = _tidy(typed)
    if typed not in known and label.casefold() in (DEBRIS, "not an insect"):
        return DEBRIS
    alike = (other for other in known if _tidy(other).casefold() == label.casefold())
    if same := typed if typed in known else next(alike, None):
        # A model's species have their roles from its bundle.
        if not value(db, f"SELECT ? IN ({_OF_MODELS})", same):
            learn_species(db, [Species(label=same, role=role)])
        return same
    if label.casefold() in _HEADINGS:
        raise ChangeError(f"{label!r} cannot be a species' name: it is a heading in the tables")
    if fault := folder_fault(label):
        raise ChangeError(f"{label!r} cannot be a species' name: {fault}")
    if is_formula(label):
        raise ChangeError(f"{label!r} cannot be a species' name: a spreadsheet would run it")
    if len(label) > MAX_LABEL_CHARS:
        raise ChangeError(f"a species' name has up to {MAX_LABEL_CHARS} characters")
    if len(json.dumps(dict.fromkeys([*known, label], 999_999))) > _MAX_LABEL_BYTES:
        raise ChangeError(f"the trap has {len(known)} species, and takes no more")
    learn_species(db, [Species(label=label, role=role)])
    return label


def folder_fault(label: str) -> str | None:
    """Why a label cannot name a folder of the reviewed set, on any system that may train on it."""
    if not label:
        return "it is empty"
    if signs := sorted(set(label) & set(_NOT_IN_FOLDER_NAMES)):
        return f"it names a folder for training, and so cannot have {' '.join(signs)}"
    if not label.isprintable():
        return "it has a character that cannot be seen"
    if label.startswith((".", "@", " ")) or label.endswith(" "):
        return f"a folder whose name begins with {label[0]!r} or ends in a space is passed over"
    if label.endswith("."):
        return "Windows drops the full stop at the end of a folder's name; leave it out"
    if _WINDOWS_DEVICE.fullmatch(label) or label.casefold() in ("crops.toml", "species.csv"):
        return "no folder can have that name"
    if len(label.encode()) > 255:
        return "it is too long for a folder's name"
    return None
