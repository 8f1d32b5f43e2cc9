"""A table that says what each label in the data means."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError

from trapline.bundle import Species
from trapline.files import visible_files
from trapline.labels.formats.spreadsheet import rows_of
from trapline.labels.formats.values import at, refuse_error_value
from trapline.labels.photos import DataError, tidy
from trapline.settings import describe

SPECIES_FILE = "species.csv"
_RANKS = ("order", "family", "genus", "species")
_COLUMNS = ("label", "name", "role", *_RANKS)
_NOT_SPECIES = ("other", "debris", "unsure")
_ROLES = ("pest", "beneficial", "unspecified", *_NOT_SPECIES)
# What people and R write for a rank that is not known. It is no taxon that species could share.
_NO_TAXON = ("", "-", "\u2013", "\u2014", "?", "na", "n/a", "#n/a", "none", "null", "unknown")


def species_files(folders: Sequence[Path]) -> list[Path]:
    files = (path for folder in folders for path in visible_files(folder))
    return [path for path in files if path.name.lower() == SPECIES_FILE]


def species_rows(path: Path) -> list[tuple[str, str, Species | None]]:
    """Return each label with its role, and the species that it stands for, if any."""
    rows: dict[str, tuple[str, str, Species | None]] = {}
    for line, row in rows_of(path, ["label"]):
        # Other columns are the user's own, unless they look like a slip.
        for column in row.keys() - _COLUMNS:
            if get_close_matches(column, [*_COLUMNS, "taxonomy"], cutoff=0.75):
                raise DataError(f"the column {column!r} is none of {', '.join(_COLUMNS)}")
        with at(f"line {line}"):
            for column in _COLUMNS:
                refuse_error_value(row.get(column, ""))
        label, role = tidy(row["label"]), row.get("role", "").lower() or "unspecified"
        if not label:
            raise DataError(f"line {line} has no label")
        if label in rows:
            raise DataError(f"line {line} gives the label {label!r} a second time")
        if role not in _ROLES:
            raise DataError(f"line {line}: the role {role!r} is none of {', '.join(_ROLES)}")
        taxa = (tidy(row.get(rank, "")) for rank in _RANKS)
        taxonomy = tuple(taxon for taxon in taxa if taxon.lower() not in _NO_TAXON)
        fields = {"label": tidy(row.get("name") or label), "role": role, "taxonomy": taxonomy}
        try:
            meaning = None if role in _NOT_SPECIES else Species.model_validate(fields)
        except ValidationError as error:
            raise DataError(f"line {line}: {describe(error)}") from None
        rows[label] = label, role, meaning
    return list(rows.values())


def in_one_spelling(meanings: dict[str, Species]) -> dict[str, Species]:
    """Give species or taxa that differ only in capitals the spelling that comes first."""
    names: dict[str, str] = {}
    taxa: dict[str, str] = {}

    def respelt(species: Species) -> Species:
        name = names.setdefault(tidy(species.label).casefold(), species.label)
        ranks = tuple(taxa.setdefault(plain_spelling(one), one) for one in species.taxonomy)
        return species.model_copy(update={"label": name, "taxonomy": ranks})

    return {label: respelt(species) for label, species in meanings.items()}


def plain_spelling(label: str) -> str:
    return re.sub(r"[\s_-]|\.$", "", unicodedata.normalize("NFKC", tidy(label)).casefold())
