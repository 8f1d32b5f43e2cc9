"""What people have named, as a folder a class that `trapline train` reads."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from sqlite_utils import Database

from trapline.errors import ConfigError
from trapline.files import make_folder, write_whole
from trapline.ledger.crops import MARGIN
from trapline.ledger.species import folder_fault

SETTINGS = "crops.toml"
# For a query that joins `crops`. A merged card's catches are duplicates.
REVIEWED = (
    "corrections CROSS JOIN catches ON catches.id = corrections.catch_id "
    "CROSS JOIN cards ON cards.id = card_id AND merged_into IS NULL "
    "LEFT JOIN crops ON crops.catch_id = catches.id"
)


class ReviewedSet:
    def __init__(self, db: Database) -> None:
        self._db = db
        # Label to its number of pictures, and a reason for whatever is not among them.
        self.counts: dict[str, int] = {}
        self.left_out: list[str] = []
        for label, named, pictured in db.execute(
            f"SELECT label, count(*), count(crops.catch_id) FROM {REVIEWED} GROUP BY label"
        ):
            if fault := folder_fault(label):
                self.left_out.append(f"{named} of {label!r} are left out: {fault}")
                continue
            if pictured:
                self.counts[label] = pictured
            if pictured < named:
                self.left_out.append(f"{named - pictured} of {label!r} have no stored picture")

    def write_zip(self, file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            for name, data in self._files():
                archive.writestr(f"reviewed/{name}", data)

    def write_folder(self, folder: Path) -> None:
        """Bring an earlier export up to date. Other traps' pictures stay."""
        make_folder(folder)
        if any(folder.iterdir()) and not (
            (folder / SETTINGS).is_file() and (folder / SETTINGS).read_bytes() == _settings()
        ):
            raise ConfigError(f"{folder} holds something else; give an empty or a new folder")
        written = []
        for name, data in self._files():
            make_folder((folder / name).parent)
            write_whole(folder / name, data)
            written.append((folder / name).stat().st_ino)
        # By inode, since a file system may spell a name back in its own way.
        current = set(written)
        cards = {card_id for (card_id,) in self._db.execute("SELECT id FROM cards")}
        for path in list(folder.glob("*/*.jpg")):
            if path.name.partition(".")[0] in cards and path.stat().st_ino not in current:
                path.unlink()
                with suppress(OSError):
                    path.parent.rmdir()

    def _files(self) -> Iterator[tuple[str, bytes]]:
        yield SETTINGS, _settings()
        query = f"SELECT label, card_id, catches.id, jpeg FROM {REVIEWED} WHERE jpeg IS NOT NULL"
        for label, card_id, catch_id, jpeg in self._db.execute(query):
            if label in self.counts:
                yield f"{label}/{card_id.replace('.', '')}.{catch_id}.jpg", jpeg


def _settings() -> bytes:
    return f"# A picture's side over its insect's longer side.\nmargin = {MARGIN}\n".encode()
