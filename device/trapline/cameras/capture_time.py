"""Work out when a photo was taken."""

import re
from contextlib import suppress
from datetime import datetime, timezone, tzinfo
from pathlib import Path

from PIL import ExifTags

from trapline.clock import is_plausible
from trapline.errors import PhotoError
from trapline.vision.photo import open_photo

# Year first, as in 2027-01-02_13-45-00, IMG_20270102_134500123 or 2027-01-02 at 13.45.00.
_STAMP = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)"
    r"(?:(?:[T_. -]{0,2}| at )(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)(?:\.?(\d{3})\d{0,3})?)?"
    r"(Z|\+\d\d:?\d\d|-\d\d:\d\d)?)?(?!\d)"
)


def capture_time(path: Path, modified_s: float, zone: tzinfo) -> datetime:
    """EXIF, else a time in the name, else the file's own. Times with no zone are in `zone`."""
    modified = datetime.fromtimestamp(modified_s, timezone.utc)
    times = [
        time for text in (_exif_stamp(path), path.stem) if (time := _parse(text, zone, modified))
    ]
    # A camera whose clock was never set does not overrule a date in the name.
    return next(filter(is_plausible, times), times[0] if times else modified)


def _exif_stamp(path: Path) -> str:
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


def _parse(text: str, zone: tzinfo, modified: datetime) -> datetime | None:
    for found in _STAMP.finditer(text):
        *numbers, offset = found.groups()
        year, month, day, hour, minute, second, milli = (int(number or 0) for number in numbers)
        with suppress(ValueError):
            stated = datetime.strptime(offset, "%z").tzinfo if offset else zone
            local = datetime(year, month, day, hour, minute, second, milli * 1000, stated)
            if numbers[3] is None:
                # A date alone: the moment of that day nearest to the file's own time.
                evening = local.replace(hour=23, minute=59, second=59)
                return min(max(local, modified), evening).astimezone(timezone.utc)
            # The hour that daylight saving repeats: the file's own time says which it was.
            readings = (local.replace(fold=fold).astimezone(timezone.utc) for fold in (0, 1))
            return min(readings, key=lambda reading: abs(reading - modified))
    return None
