"""Measure how well the card is found, and whether the trap knows when it cannot see.

python tests/benchmarks/seeing.py [--only cards|afar|spoilt|cost|scenes] [--scenes FOLDER...]
"""

import argparse
import itertools
import sys
import time
from collections import Counter as Tally
from pathlib import Path

import cv2
import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

from folds import DATA

from support import places
from trapline import Counter, PhotoError
from trapline.files import find_photos
from trapline.vision.boxes import centres
from trapline.vision.framing import frame_card
from trapline.vision.outline import holds
from trapline.vision.photo import read_photo
from trapline.vision.quality import judge_view
from trapline.vision.scale import resize

LABELLED = ("greenhouse", "greenhouse-more", "field", "phone-cards", "white-liners")
UNLABELLED = ("no-insects", "time-lapse", "fog", "awkward")
# The greenhouse photos, at a size that a trap's camera has.
SPOILT_PX = 2592
SPOILERS = {
    **{f"fog, {clear:.0%} clear": (places.fogged, clear) for clear in (0.05, 0.15, 0.3, 0.5, 0.7)},
    **{f"blur, sigma {px} px": (cv2.GaussianBlur, (0, 0), px) for px in (1.5, 2.5, 4)},
    **{f"{px} px long": (lambda photo, px=px: shrunk(photo, px),) for px in (1600, 1280, 960)},
    "grey": (places.grey,),
}


def shrunk(photo, length_px):
    zoom = length_px / max(photo.shape)
    return resize(photo, round(photo.shape[1] * zoom), round(photo.shape[0] * zoom))


def greenhouse():
    for name in ("greenhouse", "greenhouse-more"):
        for path in find_photos(DATA / name):
            photo = read_photo(path)
            yield photo if photo.shape[1] > photo.shape[0] else np.rot90(photo).copy()


def named(result):
    return sum((result.counts or {}).values())


def off_the_yellow(photo, result):
    """Count the boxes that are not on a yellow card, by a rule of its own: yellow is close by."""
    yellow = cv2.inRange(cv2.cvtColor(photo, cv2.COLOR_BGR2HSV), (18, 130, 90), (40, 255, 255))
    boxes = np.reshape([one.box for one in result.insects], (-1, 4))
    return sum(
        yellow[max(0, top - 4) : bottom + 4, max(0, left - 4) : right + 4].mean() < 0.05 * 255
        for left, top, right, bottom in boxes.astype(int).tolist()
    )


def cards(counter):
    from trapline.labels.folder import read_folder

    for name in LABELLED:
        refused, tally = [], Tally()
        for photo in read_folder(DATA / name):
            pixels = read_photo(photo.path)
            result = counter.count(pixels)
            tally.update(photos=1, boxes=len(result.insects))
            if result.quality != "ok":
                refused.append(f"{photo.path.name} {result.quality}")
                continue
            middles = centres(np.reshape([mark.box for mark in photo.marks], (-1, 4)))
            outside = ~holds(np.array(result.card, float), middles)
            tally.update(labels=len(middles), labels_cut_away=int(outside.sum()))
            if name == "phone-cards":
                tally.update(boxes_off_the_card=int(off_the_yellow(pixels, result)))
        print(f"{name}: {dict(tally)}; refused: {refused}", flush=True)
    for name in UNLABELLED:
        qualities = {path.name: counter.count(path).quality for path in find_photos(DATA / name)}
        refused = [f"{photo} {quality}" for photo, quality in qualities.items() if quality != "ok"]
        print(f"{name}: {len(qualities)} photos; refused: {refused}", flush=True)


def afar(counter):
    """Lay each real greenhouse photo at half the width of a drawn place, turned and tilted."""
    rng, size, tally = np.random.default_rng(0), (5184, 3456), Tally()
    behind = [places.table(size), places.plants(size), places.table(size, places.WHITE_TABLE)]
    for index, photo in enumerate(greenhouse()):
        pose = rng.uniform((-30, -0.2), (30, 0.2))
        far = counter.count(places.lay(photo, behind[index % 3], 0.5, *pose)[0])
        tally.update([far.quality], near=named(counter.count(photo)), afar=named(far))
    print(f"half the width (simulated): {dict(tally)}, {tally['afar'] / tally['near'] - 1:+.1%}")


def spoilt(counter):
    """Say how many named insects are left in those spoilt photos that still read as usable."""
    tallies = {name: Tally() for name in SPOILERS}
    for photo in (shrunk(one, SPOILT_PX) for one in itertools.islice(greenhouse(), 0, None, 2)):
        clear = named(counter.count(photo))
        for name, (spoil, *amounts) in SPOILERS.items():
            result = counter.count(spoil(photo, *amounts))
            tallies[name].update([result.quality])
            if result.quality == "ok":
                tallies[name].update(named=named(result), named_when_clear=clear)
    for name, tally in tallies.items():
        print(f"{name} (simulated): {dict(tally)}")


def cost(counter):
    """Time finding and judging, which run on every frame of a trap, against reading the photo."""
    for name in ("greenhouse", "field", "phone-cards"):
        rows = []
        for path in find_photos(DATA / name)[:5]:
            pixels, read_ms = timed(cv2.imread, str(path))
            framing, find_ms = timed(frame_card, pixels, counter.manifest.detector)
            scan = framing.viewport.scan(pixels)
            rows.append((read_ms, find_ms, timed(judge_view, scan, framing, counter.manifest)[1]))
        print("{}: imread {:.1f} ms, find {:.1f}, judge {:.1f}".format(name, *np.median(rows, 0)))


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), 1000 * (time.process_time() - start)


def scenes(counter, folders):
    for folder in folders:
        tally, usable = Tally(), []
        # The exports hold each picture once for every labelling tool.
        for path in {path.name: path for path in find_photos(folder)}.values():
            try:
                quality = counter.count(path).quality
            except PhotoError:
                continue
            tally[quality] += 1
            usable += [path.name] * (quality == "ok")
        print(f"{folder}: {dict(tally)}; read as ok: {usable}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", choices=["cards", "afar", "spoilt", "cost", "scenes"])
    without_cards = [DATA / "exports", DATA / "strangers/leaves"]
    parser.add_argument("--scenes", type=Path, nargs="+", default=without_cards)
    args = parser.parse_args()
    counter = Counter(args.model)
    for part in (cards, afar, spoilt, cost):
        if args.only in (None, part.__name__):
            part(counter)
    if args.only in (None, "scenes"):
        scenes(counter, args.scenes)
