"""Time a trap's ordinary frame, file to commit, against `cv2.imread`. Run it on an idle machine.

python tests/benchmarks/frames.py [--keep FOLDER] [--only 18mp-30 ...] [--cpu] [--model BUNDLE]
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from datetime import timezone
from functools import cache
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from folds import DATA, RECIPE

from trapline.cameras.folder import FolderCamera
from trapline.config import CardConfig, TrapConfig
from trapline.labels.folder import read_folder
from trapline.service.startup import open_trap
from trapline.settings import load_settings
from trapline.store.database import read_store
from trapline.store.features import undescribed
from trapline.vision.boxes import centres
from trapline.vision.photo import encode_jpeg
from trapline_training.data.labels import Vocabulary
from trapline_training.data.take_apart import take_apart
from trapline_training.recipe import Recipe

# The card's first frame, the ordinary ones, and last a periodic full scan.
FRAMES, ARRIVALS = 13, 3
# The real card that is used, and how many insects it has at first.
CASES = {
    "18mp-30": ("greenhouse", "1113", 30),
    "18mp-300": ("greenhouse", "1113", 300),
    "18mp-3000": ("greenhouse", "1113", 3000),
    "5mp-30": ("field", "15e612cd", 30),
}


@cache
def real_card(dataset, group):
    (photo,) = (one for one in read_folder(DATA / dataset) if one.group == group)
    return take_apart(photo, Vocabulary(load_settings(Recipe, RECIPE)))


def write_frames(folder, card, number):
    """`number` real insects, then three more a frame, under sensor noise and changing light."""
    folder.mkdir(parents=True)
    rng, placed = np.random.default_rng(0), []
    height, width = card.bare.shape[:2]
    pitch = np.sqrt(0.35 * width * height / (max(number, 300) + 111))
    columns, rows = (
        np.arange(0.03 * width, 0.8 * width, pitch),
        np.arange(0.25, 0.75, pitch / height),
    )
    spots = rng.permutation([(x, y * height) for x in columns for y in rows])
    fitting = [piece for piece in card.insects if piece.length_px < pitch]
    pixels = card.bare.copy()
    grain = rng.integers(0, 4, (height + FRAMES, width, 3), np.uint8)
    for frame in range(FRAMES):
        batch, spots = np.split(spots, [ARRIVALS if frame else number])
        for x, y in batch + rng.uniform(-3, 3, batch.shape):
            piece = replace(fitting[rng.integers(len(fitting))], x=x, y=y)
            piece.stick_on(pixels)
            placed.append((x, y, piece.length_px))
        lit = cv2.convertScaleAbs(pixels, alpha=rng.uniform(0.9, 1))
        data = encode_jpeg(cv2.subtract(lit, grain[frame:][:height]), quality=95)
        (folder / f"2026-06-01T10{frame:02}00Z.jpg").write_bytes(data)
    (folder / "placed.json").write_text(json.dumps(placed))


def score(folder, places):
    """Say how the catches compare with the insects that were put on the card.

    The few real insects are copied many times, so this is no measure of accuracy. Two of the
    greenhouse's bring a touching neighbour along, and one of the field's five is out of focus.
    """
    placed = np.array(json.loads((folder / "placed.json").read_text()))
    away = np.linalg.norm(centres(np.array([*places.values()]))[:, None] - placed[:, :2], axis=2)
    owners = away.argmin(axis=1)
    owners = owners[away.min(axis=1) < 0.6 * placed[owners, 2]]
    found = len(set(owners.tolist()))
    return (
        f"{found} of {len(placed)} caught, {len(owners) - found} more beside them, "
        f"{len(places) - len(owners)} other catches"
    )


def describe_crops(trap, state):
    """Let the trap finish with a first frame's crops, as it would long before the next frame."""
    while True:
        with read_store(state) as db:
            if not undescribed(db, 1):
                return
        trap._between_frames(wait_s=0.05)


def time_frames(folder, clock, model):
    paths, reads, starts, commits, ends = sorted(folder.glob("*.jpg")), [], [], [], []

    def timed_record(*arguments):
        counts = record(*arguments)
        commits.append(clock())
        return counts

    def between_frames(*_):
        ends.append(clock())
        if not starts:
            describe_crops(trap, config.state)
        began = clock()
        cv2.imread(str(paths[len(reads)]))
        starts.append(clock())
        reads.append(starts[-1] - began)

    with tempfile.TemporaryDirectory() as state:
        config = TrapConfig(state=Path(state), model=model, card={"full_scan_every": FRAMES - 1})
        with open_trap(config) as trap:
            record, trap.ledger.record = trap.ledger.record, timed_record
            camera = FolderCamera(folder, timezone.utc, trap.is_done, settle_s=0)
            trap.run(camera, until_done=True, on_frame=between_frames)
            places = trap.ledger.places()
    read_s, every = median(reads), CardConfig().full_scan_every
    to_commit = median(np.subtract(commits[1:-1], starts[:-2])) / read_s
    *ordinary, full = np.subtract(ends[1:], starts[:-1]) / read_s
    print(
        f"{folder.name}: imread {read_s * 1000:.0f} ms; median to the commit {to_commit:.2f} x, "
        f"with the history's photo {median(ordinary):.2f} x; mean with a full scan in {every} "
        f"{(np.mean(ordinary) * (every - 1) + full) / every:.2f} x; {score(folder, places)}",
        flush=True,
    )


def frames_of(case, keep):
    """Return the folder of a case's frames, which are drawn unless they are there."""
    if not (folder := keep / case).exists():
        dataset, group, number = CASES[case]
        write_frames(folder, real_card(dataset, group), number)
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="keep the frames here, for the next run")
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, on a busy machine")
    parser.add_argument("--model", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.only:
            frames = frames_of(name, args.keep or Path(scratch))
            time_frames(frames, time.process_time if args.cpu else time.perf_counter, args.model)
