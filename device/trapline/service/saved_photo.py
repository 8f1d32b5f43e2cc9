"""The card's photo from before this run, which the page shows until there is a new one."""

import logging
import zlib
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

from trapline.errors import StoreError
from trapline.history.files import newest_photo
from trapline.service.pictures import CardPhoto
from trapline.service.storage import LAST_PHOTO
from trapline.store.database import read_store
from trapline.store.frames import last_usable

log = logging.getLogger(__name__)


def saved_photo(state: Path) -> CardPhoto | None:
    """Return the latest saved photo of the card that was last seen.

    A clean stop saves the last usable one at full size. After a power cut that file is from some
    earlier stop, and the history's newest photo takes its place.
    """
    with suppress(StoreError), read_store(state) as db:
        if (frame := last_usable(db)) and frame.card_id:
            if (photo := _load(state / LAST_PHOTO)) and photo.layout.time == frame.time:
                return photo
            if kept := newest_photo(state, db, frame.card_id):
                return CardPhoto.of_kept(frame.card_id, kept)
    return None


def _load(path: Path) -> CardPhoto | None:
    try:
        return CardPhoto.load(path) if path.exists() else None
    except (OSError, ValueError, KeyError, zlib.error, BadZipFile) as error:
        log.warning("%s cannot be shown: %s", path, error)
        return None
