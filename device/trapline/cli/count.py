"""`trapline count`"""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from trapline.cli import SOME_FAILED, SUCCESS
from trapline.cli.photo_times import photo_times
from trapline.errors import PhotoError
from trapline.files import ANNOTATED, find_photos, make_folder
from trapline.labels.unsorted import UnsortedCrops
from trapline.text import Cell, print_csv_row, print_table, printable, species_columns
from trapline.vision.annotate import annotate
from trapline.vision.counter import Counter
from trapline.vision.framing import FramedPhoto
from trapline.vision.photo import encode_jpeg, enough_memory, open_photo, read_photo
from trapline.vision.results import PhotoCount

log = logging.getLogger(__name__)

# A larger photo, read ahead, could take the memory that the one before it needs.
_READ_AHEAD_PIXELS = 52_000_000


def count(args: Namespace) -> int:
    counter = Counter(args.model)
    if warning := counter.manifest.warning:
        log.warning("%s", warning)
    if args.annotate:
        make_folder(args.annotate)
    crops = UnsortedCrops(args.crops) if args.crops else None
    folder_of, all_found = _gather(args.photos)
    photos, times = list(folder_of), photo_times(folder_of) if args.json or args.csv else {}
    labels = counter.labels
    before, after = ["image", "quality"], ["abstentions"]
    header = [*before, *species_columns(labels, [*before, *after, "time"]), *after]
    if args.csv:
        print_csv_row([*header, "time"])

    rows = []
    for result in _count_each(counter, photos, times, args.annotate, crops):
        counts = [(result.counts or {}).get(label) for label in labels]
        row: list[Cell] = [result.image, result.quality, *counts, result.abstentions]
        rows.append(row)
        with tqdm.external_write_mode():
            if args.json:
                print(json.dumps(result.to_dict()))
            elif args.csv:
                print_csv_row([*row, result.time])
            sys.stdout.flush()
    if crops:
        crops.group()

    usable = [row[2:] for row in rows if row[1] == "ok"]
    if rows and not (args.json or args.csv):
        if len(usable) > 1:
            totals = [sum(column) for column in zip(*usable, strict=True)]
            rows.append([f"total of {len(usable)} photos", "", *totals])
        print_table(header, rows)
    return SUCCESS if all_found and len(usable) == len(photos) else SOME_FAILED


def _gather(paths: list[Path]) -> tuple[dict[Path, Path], bool]:
    """Return each photo once, with its folder, and whether every folder had any."""
    photos: dict[Path, tuple[Path, Path]] = {}
    all_found = True
    for path in paths:
        found = find_photos(path) if path.is_dir() else [path]
        if not found:
            log.error("%s: no photos in this folder", printable(path))
            all_found = False
        for photo in found:
            photos.setdefault(photo.absolute(), (photo, path if photo != path else path.parent))
    return dict(photos.values()), all_found


def _count_each(
    counter: Counter,
    photos: list[Path],
    times: dict[Path, str],
    pictures: Path | None,
    crops: UnsortedCrops | None,
) -> Iterator[PhotoCount]:
    taken: set[str] = set()
    # None shows the bar on a terminal only.
    bar = tqdm(photos, unit="photo", leave=False, disable=len(photos) < 2 or None)
    for path, early in zip(bar, _read_ahead(counter, photos), strict=True):
        try:
            result = _count_one(counter, path, early.result(), pictures, crops, taken)
        except PhotoError as error:
            log.error("%s: skipped: %s", printable(path), error)
            continue
        finally:
            del early
        if result.quality != "ok":
            log.error("%s: %s", result.image, result.summary())
        yield replace(result, time=times.get(path))


@enough_memory()
def _count_one(
    counter: Counter,
    path: Path,
    framed: FramedPhoto | None,
    pictures: Path | None,
    crops: UnsortedCrops | None,
    taken: set[str],
) -> PhotoCount:
    framed = framed or counter.read(path)
    result = counter.count_framed(framed, printable(path))[0]
    if not (pictures or crops):
        return result
    stem = _free_stem(path, taken)
    pixels = framed.photo.pixels if framed.photo.shrink == 1 else read_photo(path)
    if pictures:
        (pictures / (stem + ANNOTATED)).write_bytes(encode_jpeg(annotate(pixels, result)))
    if crops:
        crops.add(stem, pixels, result)
    return result


def _read_ahead(counter: Counter, photos: list[Path]) -> Iterator[Future[FramedPhoto | None]]:
    """Decoding takes one core only, so the next photo is decoded while this one is counted."""
    with ThreadPoolExecutor(1) as reader:
        waiting = [reader.submit(_read_early, counter, path) for path in photos[:1]]
        for following in photos[1:]:
            waiting.append(reader.submit(_read_early, counter, following))
            yield waiting.pop(0)
        yield from waiting


def _read_early(counter: Counter, path: Path) -> FramedPhoto | None:
    """Return None for a photo that is large or fails, which is then read in its turn."""
    with suppress(PhotoError), open_photo(path) as image:
        if image.width * image.height <= _READ_AHEAD_PIXELS:
            return counter.read(path)
    return None


def _free_stem(photo: Path, taken: set[str]) -> str:
    """Photos in different folders, or of different formats, may share a stem."""
    stem, copy = photo.stem, 1
    while stem.casefold() in taken:
        copy += 1
        stem = f"{photo.stem}-{copy}"
    taken.add(stem.casefold())
    return stem
