"""What a person may use as a label, and which known species it means."""

import json
import unicodedata
from typing import get_args

from sqlite_utils import Database

from trapline.bundle import Species
from trapline.errors import ChangeError
from trapline.messages.envelope import MAX_BYTES
from trapline.messages.kinds import Role
from trapline.store.species import labels_by_model, learn_species, roles
from trapline.store.verdicts import OTHER
from trapline.text import is_formula
from trapline.vision.results import DEBRIS

MAX_LABEL_CHARS = 60
# For all labels together. A `counts` message lists each four times, and must fit.
_MAX_LABEL_BYTES = MAX_BYTES // 5
_HEADINGS = ("not named", "abstentions", "date", "image", "caught", "notes", "trap", "site", "all")
_SPOKEN = {DEBRIS: "not an insect", OTHER: "other insect"}
_NO_SPECIES = {
    **{text: name for name, words in _SPOKEN.items() for text in (name, words)},
    "other_insect": OTHER,
}


def spoken(name: str) -> str:
    """Return a person's name for a catch as the page words it."""
    return _SPOKEN.get(name, name)


def of_models(db: Database) -> list[str]:
    return [label for labels in labels_by_model(db).values() for label in labels]


def respellings(db: Database) -> dict[str, str]:
    """Map each person's label that a model writes in another case or spacing to the model's."""
    theirs = of_models(db)
    spelt = {_key(label): label for label in theirs}
    return {
        label: spelt[_key(label)]
        for label in roles(db)
        if label not in theirs and _key(label) in spelt
    }


def known_label(db: Database, typed: str) -> str | None:
    """Return the species, `debris` or OTHER that a text means, whatever its case and spacing."""
    known, key = roles(db), _key(typed)
    if typed in known:
        return typed
    return _NO_SPECIES.get(key) or next((other for other in known if _key(other) == key), None)


def resolve_label(db: Database, typed: str, role: Role) -> str:
    """Return the known label that a text means, or else add it as a new species."""
    label, role = known_label(db, typed) or checked_label(db, typed), checked_role(role)
    is_open = roles(db).get(label, "unspecified") == "unspecified"
    if is_open and label not in (DEBRIS, OTHER, *of_models(db)):
        learn_species(db, [Species(label=label, role=role)])
    return label


def checked_label(db: Database, typed: str) -> str:
    """Return a text as a new species' label, or raise ChangeError with the reason against it."""
    label, known = _tidy(typed), roles(db)
    if not label.rstrip("."):
        raise ChangeError("type the species' name first")
    if len(label) > MAX_LABEL_CHARS:
        raise ChangeError(f"a species' name has up to {MAX_LABEL_CHARS} characters")
    for is_faulty, fault in (
        (_key(label) in _HEADINGS, "it is a heading in the tables"),
        (not label.isprintable(), "it has a character that cannot be seen"),
        (is_formula(label), "a spreadsheet would run it"),
    ):
        if is_faulty:
            raise ChangeError(f"{label!r} cannot be a species' name: {fault}")
    if len(json.dumps(dict.fromkeys([*known, label], 999_999))) > _MAX_LABEL_BYTES:
        raise ChangeError(f"the trap has {len(known)} species, and takes no more")
    return label


def checked_role(role: Role) -> Role:
    if role not in get_args(Role):
        raise ChangeError(f"a species' role is one of {', '.join(get_args(Role))}")
    return role


def _tidy(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).split())


def _key(label: str) -> str:
    """Return what is left of a label without its case, its spacing and a last full stop."""
    return _tidy(label).casefold().rstrip(".")
