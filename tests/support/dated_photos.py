"""Twelve photos over three days, with the names and times that cameras and copies give them."""

import os
import random
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from PIL import ExifTags, Image

ZONE = ZoneInfo("Europe/Amsterdam")
TIMES = [
    datetime(2026, 6, day, hour, 10, tzinfo=ZONE) for day in (1, 2, 3) for hour in (0, 8, 12, 20)
]
COPIED = datetime(2026, 9, 20, 15, tzinfo=ZONE)
PLAIN = "{t:%Y-%m-%d_%H-%M-%S}"


def names(form, times=TIMES):
    west = timezone(timedelta(hours=-5))
    return [
        form.format(
            t=t,
            n=n,
            late=n + 55,
            high=n + 95,
            utc=t.astimezone(timezone.utc),
            west=t.astimezone(west),
            unix=int(t.timestamp()),
        )
        + ".jpg"
        for n, t in enumerate(times, 1)
    ]


def copied():
    """File times a few seconds apart, in no order."""
    return [COPIED + timedelta(seconds=3 * n) for n in random.Random(0).sample(range(12), 12)]


def write(folder, paths, modified, exif=None, pictures=None):
    for index, (name, time) in enumerate(zip(paths, modified, strict=False)):
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        tags = Image.Exif()
        if exif:
            taken = f"{exif[index]:%Y:%m:%d %H:%M:%S}"
            tags[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: taken}
        picture = pictures[index] if pictures else Image.new("RGB", (8, 8))
        picture.save(path, exif=tags.tobytes(), quality=95)
        os.utime(path, (time.timestamp(),) * 2)


def fallen_back(to, first=8, last=12):
    return [to + (t - TIMES[first]) if first <= n < last else t for n, t in enumerate(TIMES)]
