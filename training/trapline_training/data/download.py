"""Fetch the public greenhouse set."""

import re
import shutil
import tempfile
import urllib.request
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path

from tqdm import tqdm

from trapline.errors import ConfigError
from trapline.files import make_folder, visible_files
from trapline.labels.photos import DataError
from trapline.labels.species import SPECIES_FILE

GREENHOUSE_URL = (
    "https://github.com/md-121/yellow-sticky-traps-dataset/archive/"
    "0286a3cab72f1411788bffa9ac0414c58f0e5131.zip"
)
CREDIT = """Yellow sticky traps: Nieuwenhuizen et al. 2019,
doi:10.4121/uuid:8b8ba63a-1010-4de7-a7fb-6f9e3baf128e. Labels by Deserno and Briassouli 2021,
github.com/md-121/yellow-sticky-traps-dataset. See those pages for the terms.
"""
_SPECIES = """label,name,role,order,family,genus
WF,whitefly,pest,Hemiptera,Aleyrodidae,
MR,macrolophus,beneficial,Hemiptera,Miridae,Macrolophus
NC,nesidiocoris,pest,Hemiptera,Miridae,Nesidiocoris
"""
_WANTED = re.compile(r"(?:.*/)?(images/[\w-]+\.jpg|annotations/[\w-]+\.xml)")
_TIMEOUT_S = 60


def download_greenhouse(out: Path, url: str = GREENHOUSE_URL) -> int:
    """Return the number of photos. The folder gets the whole set or nothing."""
    if not url.startswith(("https://", "http://")):
        raise ConfigError("--url must begin with https:// or http://")
    if out.is_dir() and visible_files(out):
        raise ConfigError(f"{out} is not empty")
    make_folder(out)
    with tempfile.TemporaryDirectory(dir=out, prefix=".") as scratch:
        archive, staged = Path(scratch, "set.zip"), Path(scratch, "set")
        try:
            _fetch(url, archive)
            _unpack(archive, staged)
        except (OSError, HTTPException, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise DataError(f"the download failed, and nothing is kept: {error}") from error
        photos = len(list(staged.glob("images/*")))
        if not (photos and (staged / "annotations").exists()):
            raise DataError("the archive lacks images/*.jpg or annotations/*.xml")
        (staged / SPECIES_FILE).write_text(_SPECIES, encoding="utf-8")
        (staged / "CREDIT.md").write_text(CREDIT, encoding="utf-8")
        for path in list(staged.iterdir()):
            path.replace(out / path.name)
    return photos


def _fetch(url: str, target: Path) -> None:
    with (
        urllib.request.urlopen(url, timeout=_TIMEOUT_S) as response,
        tqdm.wrapattr(response, "read", response.length, disable=None) as source,
        target.open("wb") as file,
    ):
        shutil.copyfileobj(source, file)


def _unpack(archive: Path, folder: Path) -> None:
    """Reading a member checks its CRC."""
    with zipfile.ZipFile(archive) as members:
        for name in members.namelist():
            if wanted := _WANTED.fullmatch(name):
                (folder / wanted[1]).parent.mkdir(parents=True, exist_ok=True)
                with members.open(name) as source, (folder / wanted[1]).open("wb") as file:
                    shutil.copyfileobj(source, file)
