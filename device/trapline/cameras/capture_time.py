"""Work out when a folder's photos were taken, and whether those times can be trusted."""

import logging
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path

from PIL import ExifTags

from trapline import clock
from trapline.cameras.cross_check import DAY, UPLOAD
from trapline.cameras.file_times import FileTime, judge_file_times
from trapline.cameras.name_times import NameReader, NameTime, moment
from trapline.cameras.sequence import Dated, in_order
from trapline.cameras.stamps import Stamp, find_stamp
from trapline.config import DateOrder
from trapline.errors import PhotoError
from trapline.text import printable
from trapline.vision.photo import open_photo

log = logging.getLogger(__name__)

# Of a season's counted photos, this many of the latest and of the rest are evidence enough.
_LATEST_NAMES, _SPREAD_NAMES = 1000, 200
# This many photos are opened to see whether their files' times agree with their EXIF.
_WITNESSES = 20
_BY_FILE = (
    "%s and its like are dated by the files' own times, which is wrong if a copy gave them; "
    "then copy them with their times, as `cp -p` does, and count into a new --state"
)
_NO_TIME = (
    "neither EXIF nor the names give a time, and the files' own times may be those of a copy; "
    "copy them again with their times, as `cp -p` does"
)


class CaptureTimes:
    """Dates the photos of a folder. Their paths are relative to it, and have slashes."""

    def __init__(self, zone: tzinfo, order: DateOrder | None) -> None:
        self._zone, self._names = zone, NameReader(zone, order)
        self._stamps: dict[str, Stamp | None] = {}
        self._doubts_told: set[str] = set()
        self._has_told_of_file_times = False

    def date(
        self,
        folder: Path,
        modified_s: Mapping[str, float],
        wanted: Collection[str],
        live: Collection[str] = (),
    ) -> list[Dated]:
        """Return the wanted photos in order of capture. `modified_s` has the whole folder."""
        photos = self._dated(folder, modified_s, wanted, live)
        for photo in photos:
            if photo.doubt and photo.doubt not in self._doubts_told:
                self._doubts_told.add(photo.doubt)
                name_shown = printable(photo.path)
                log.warning("%s and its like get untrusted days: %s", name_shown, photo.doubt)
            if photo.is_by_file and not photo.doubt and not self._has_told_of_file_times:
                self._has_told_of_file_times = True
                log.info(_BY_FILE, printable(photo.path))
        return photos

    def told(self, folder: Path, modified_s: Mapping[str, float]) -> dict[str, datetime]:
        """Return the times that the photos themselves tell beyond doubt, by EXIF or by name."""
        photos = self._dated(folder, modified_s, modified_s.keys(), live=())
        return {photo.path: photo.time for photo in photos if photo.is_told and not photo.doubt}

    def _dated(
        self,
        folder: Path,
        modified_s: Mapping[str, float],
        wanted: Collection[str],
        live: Collection[str],
    ) -> list[Dated]:
        # The folder's own name may hold the date, and its parents the year and month.
        above = re.search(r"(?:/\d[\d_-]*)*/[^/]*$", folder.as_posix())
        prefix = f"{above[0][1:]}/" if above else "/"
        earlier = sorted(modified_s.keys() - set(wanted), key=lambda path: (modified_s[path], path))
        spread = earlier[:: len(earlier) // _SPREAD_NAMES + 1]
        texts = {path: prefix + path for path in (*spread, *earlier[-_LATEST_NAMES:], *wanted)}
        self._stamps = {
            text: self._stamps[text]
            if text in self._stamps
            else find_stamp(text.rpartition(".")[0])
            for text in texts.values()
        }
        files = judge_file_times(modified_s, live)
        named = self._names.read(
            {text: stamp for text, stamp in self._stamps.items() if stamp},
            {text: files[path] for path, text in texts.items()},
            {texts[path] for path in wanted},
        )
        photos = []
        for path in wanted:
            name, stamp = named.get(texts[path]), self._stamps[texts[path]]
            photo = self._date_one(folder, path, files[path], name)
            is_timed = name is not None and name.has_time_of_day
            photos.append(replace(photo, label=stamp.rest) if is_timed and stamp else photo)
        ordered = in_order(photos, self._zone)
        # Where the clock in the EXIF fell back, the files' went on.
        by_file = {
            one.path: Dated(one.path, one.label, one.written, written=one.written, is_by_file=True)
            for one in ordered
            if one.doubt and not one.is_named and one.written and one.written - one.time > DAY
        }
        if by_file and self._files_have_kept_time(folder, files):
            return in_order([by_file.get(photo.path, photo) for photo in photos], self._zone)
        return ordered

    def _files_have_kept_time(self, folder: Path, files: Mapping[str, FileTime]) -> bool:
        """Return whether some photo's EXIF shows that the files are written as they are taken."""
        real = sorted((file.time, path) for path, file in files.items() if file.is_real)
        return any(
            (exif := self._exif_time(folder / path, written)) and abs(written - exif) <= UPLOAD
            for written, path in real[:: len(real) // _WITNESSES + 1]
        )

    def _date_one(self, folder: Path, path: str, file: FileTime, name: NameTime | None) -> Dated:
        """Date a photo by its EXIF, else by its name, else by the file's own time."""
        photo = Dated(path, path, file.time, written=file.time if file.is_real else None)
        exif = self._exif_time(folder / path, file.time)
        if exif and name and clock.is_plausible(name.time):
            # A camera whose clock was never set does not overrule a date in the name.
            if not clock.is_plausible(exif):
                exif = None
            elif name.time - exif > clock.LEAP and not name.doubt:
                exif, name = None, name._replace(doubt="EXIF is months behind the names' dates")
        if exif:
            return replace(photo, time=exif, is_told=True)
        if name:
            return replace(
                photo, time=name.time, doubt=name.doubt, is_named=True, is_told=name.has_time_of_day
            )
        if file.is_real:
            return replace(photo, is_by_file=True, doubt=_NO_TIME if file.may_be_copy else None)
        return replace(photo, doubt=_NO_TIME, gives_order=False)

    def _exif_time(self, path: Path, modified: datetime) -> datetime | None:
        stamp = find_stamp(_exif_text(path))
        if stamp is None or stamp.time is None or "year-first" not in stamp.dates:
            return None
        return moment(stamp.dates["year-first"], stamp.time, modified, self._zone)


def _exif_text(path: Path) -> str:
    # A broken photo is reported when its turn comes.
    with suppress(PhotoError), open_photo(path) as image:
        # getexif() on a PNG would decode every pixel to look for a late tag.
        if image.format == "PNG" and "exif" not in image.info:
            return ""
        tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
        taken, fraction, offset = (
            str(tags.get(tag, "")).strip("\0 ")
            for tag in (
                ExifTags.Base.DateTimeOriginal,
                ExifTags.Base.SubsecTimeOriginal,
                ExifTags.Base.OffsetTimeOriginal,
            )
        )
        return f"{taken}.{fraction:0<3.3}{offset}"
    return ""
