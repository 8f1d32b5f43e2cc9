"""Carry what was taught between traps, as a bundle's folder in a ZIP file."""

import io
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath
from typing import IO

from sqlite_utils import Database

from trapline.bundle import MANIFEST, MAX_BYTES, bundle_files, load_bundle
from trapline.config import TrapConfig
from trapline.errors import BundleError, ChangeError
from trapline.ledger.requests import ask
from trapline.review.export import SETTINGS
from trapline.review.material import gather
from trapline.service.bundle_store import chosen_bundle
from trapline.service.storage import MB, free_mb
from trapline.vision.teaching.bundles import taught_examples, write_taught_bundle

# A bundle has a dozen files at most.
_MAX_FILES = 100


def bundle_archive(db: Database, config: TrapConfig) -> bytes:
    """Return the model in use with all that the trap has been taught, zipped."""
    material = gather(db, with_pictures=True)
    if not (lessons := material.learn()).progress:
        raise ChangeError("nothing has been taught yet; name some insects first")
    with tempfile.TemporaryDirectory() as temporary:
        folder, data = Path(temporary) / "bundle", io.BytesIO()
        manifest = write_taught_bundle(chosen_bundle(config), material.examples, lessons, folder)
        with zipfile.ZipFile(data, "w") as archive:
            for name in bundle_files(manifest):
                archive.write(folder / name, name)
    return data.getvalue()


def accept_bundle(config: TrapConfig, upload: IO[bytes], author: str = "") -> str:
    """Have the trap learn from a zipped bundle's examples, and return its answer."""
    with tempfile.TemporaryDirectory(prefix=".upload-", dir=config.state) as folder:
        try:
            with zipfile.ZipFile(upload) as archive:
                _unpack(archive, Path(folder))
        # A password or an unknown compression gives a RuntimeError.
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise BundleError(f"that is not a whole ZIP file of a bundle ({error})") from None
        try:
            taught_examples(load_bundle(Path(folder)))
        except BundleError as error:
            raise BundleError(str(error).replace(folder, "the upload")) from None
        return ask(config.state, "accept", author=author, folder=str(Path(folder).absolute()))


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    """Unpack the files that lie beside the manifest, which may be in a folder of the archive."""
    # Some Windows tools write backslashes, and this kind of path parts at either stroke.
    paths = {PureWindowsPath(one.filename): one for one in archive.infolist() if not one.is_dir()}
    homes = [path.parent for path in paths if path.name == MANIFEST]
    if not homes:
        has_pictures = any(path.name == SETTINGS for path in paths)
        what = "has the named pictures, which are for training" if has_pictures else "is no bundle"
        raise BundleError(
            f"that zip {what}. On the other trap's Species page, tap "
            '"Download the taught bundle", and choose that file here. Its name begins with "taught"'
        )
    if len(homes) > 1:
        raise BundleError(f"that zip has {len(homes)} bundles; zip and upload them one at a time")
    files = {path.name: one for path, one in paths.items() if path.parent == homes[0]}
    size = sum(one.file_size for one in files.values())
    if size > MAX_BYTES or len(files) > _MAX_FILES:
        raise BundleError(f"the upload is too large: the limit is 1 GB and {_MAX_FILES} files")
    if 2 * size > free_mb(folder) * MB:
        raise BundleError("the trap's disk has too little room to unpack the upload")
    for name, member in files.items():
        with archive.open(member) as source, (folder / name).open("wb") as target:
            shutil.copyfileobj(source, target)
