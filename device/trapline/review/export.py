"""What people have named, as a folder a class that `trapline teach` and `train` read."""

import csv
import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import IO

from sqlite_utils import Database

from trapline.errors import ConfigError
from trapline.files import make_folder, write_whole
from trapline.ledger.labels import spoken
from trapline.review.folders import folder_of
from trapline.store.cards import every_card_id
from trapline.store.crops import count_reviewed, reviewed_crops
from trapline.store.species import roles
from trapline.text import is_formula
from trapline.vision.teaching.features import PICTURE_MARGIN

SETTINGS, SPECIES = "crops.toml", "species.csv"
_COLUMNS = ("label", "name", "role")
_MAX_FOLDER_BYTES = 255
Row = dict[str, str]


class ReviewedSet:
    def __init__(self, db: Database) -> None:
        self._db = db
        # Each name with its number of pictures, and a reason for whatever is not among them.
        self.counts: dict[str, int] = {}
        self.left_out: list[str] = []
        for label, named, pictured in count_reviewed(db):
            # Only a model's label can be like this.
            if len(folder_of(label).encode()) > _MAX_FOLDER_BYTES:
                self.left_out.append(f"{named} of {label!r} are left out: no folder can have it")
                continue
            if pictured:
                self.counts[label] = pictured
            if pictured < named:
                self.left_out.append(
                    f"{named - pictured} of {spoken(label)!r} have no stored picture"
                )

    def write_zip(self, file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            tables = (SETTINGS, _settings()), (SPECIES, self._species({}))
            for name, data in chain(tables, self._pictures()):
                archive.writestr(f"reviewed/{name}", data)

    def write_folder(self, folder: Path) -> None:
        """Bring an earlier export up to date. Other traps' pictures stay."""
        make_folder(folder)
        if any(folder.iterdir()) and not (
            (folder / SETTINGS).is_file() and (folder / SETTINGS).read_bytes() == _settings()
        ):
            raise ConfigError(f"{folder} holds something else; give an empty or a new folder")
        species = _read_species(folder)
        _update(folder / SETTINGS, _settings())
        # By inode, since a file system may spell a name back in its own way.
        current = {_update(folder / name, jpeg) for name, jpeg in self._pictures()}
        cards = every_card_id(self._db)
        for path in list(folder.glob("*/*.jpg")):
            if path.name.partition(".")[0] in cards and path.stat().st_ino not in current:
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()
                    # A renamed species' row goes too, unless a person has added to it.
                    row = species.get(path.parent.name, {})
                    if not any(cell for column, cell in row.items() if column not in _COLUMNS):
                        species.pop(path.parent.name, None)
        _update(folder / SPECIES, self._species(species))

    def _species(self, earlier: dict[str, Row]) -> bytes:
        """Make the species table. Training reads cells as they are, so a formula gets no row."""
        rows = dict(earlier)
        for label, role in roles(self._db).items():
            if label in self.counts and not is_formula(label):
                row = rows.setdefault(folder_of(label), {"label": folder_of(label), "name": label})
                row["role"] = row.get("role", "") if role == "unspecified" else role
        columns = dict.fromkeys((*_COLUMNS, *chain(*rows.values())))
        table = csv.DictWriter(text := io.StringIO(), list(columns), lineterminator="\n")
        table.writeheader()
        table.writerows(rows.values())
        return text.getvalue().encode()

    def _pictures(self) -> Iterator[tuple[str, bytes]]:
        for label, card_id, catch_id, jpeg in reviewed_crops(self._db):
            if label in self.counts:
                yield f"{folder_of(label)}/{card_id.replace('.', '')}.{catch_id}.jpg", jpeg


def _update(path: Path, data: bytes) -> int:
    """Write a file unless it is up to date, and return its inode."""
    # Each write waits for the disk twice.
    if not (path.is_file() and path.read_bytes() == data):
        make_folder(path.parent)
        write_whole(path, data)
    return path.stat().st_ino


def _read_species(folder: Path) -> dict[str, Row]:
    """Read the species table that another trap or a person has left in the folder."""
    try:
        text = (folder / SPECIES).read_text(encoding="utf-8-sig")
        return {row["label"]: row for row in csv.DictReader(io.StringIO(text))}
    except FileNotFoundError:
        return {}
    except (KeyError, UnicodeDecodeError, csv.Error):
        raise ConfigError(
            f"{folder / SPECIES} is not UTF-8 with commas and a column `label`; mend or remove it"
        ) from None


def _settings() -> bytes:
    return (
        f"# A picture's side over its insect's longer side.\nmargin = {PICTURE_MARGIN}\n".encode()
    )
