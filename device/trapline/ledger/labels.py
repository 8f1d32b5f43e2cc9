"""What a person may use as a label, and which known species it means."""

import json
import re
import unicodedata

from sqlite_utils import Database

from trapline.bundle import Species
from trapline.errors import ChangeError
from trapline.messages.envelope import MAX_BYTES
from trapline.messages.kinds import DEBRIS, Role
from trapline.store.species import labels_by_model, learn_species, roles
from trapline.text import is_formula

MAX_LABEL_CHARS = 60
# For all labels together. A `counts` message lists each four times, and must fit.
_MAX_LABEL_BYTES = MAX_BYTES // 5
_NOT_IN_FOLDER_NAMES = '/\\<>:"|?*'
_HEADINGS = ("not named", "abstentions", "date", "image", "caught", "notes", "trap", "site")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def _of_models(db: Database) -> list[str]:
    return [label for labels in labels_by_model(db).values() for label in labels]


def respellings(db: Database) -> dict[str, str]:
    """Map each person's label that a model writes in another case or spacing to the model's."""
    of_models = _of_models(db)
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
        if same not in _of_models(db):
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
    """Say why a label cannot name a folder of the reviewed set, on any system."""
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
