"""Time a trap's ordinary frame, file to commit, against `cv2.imread`. Run it on an idle machine.

python tests/benchmarks/frames.py
"""

import tempfile
import time
from dataclasses import replace
from datetime import timezone
from pathlib import Path
from statistics import mean, median

import cv2
import numpy as np
from folds import DATA, RECIPE

from trapline.cameras.folder import FolderCamera
from trapline.config import TrapConfig
from trapline.labels.folder import read_folder
from trapline.service.startup import open_trap
from trapline.settings import load_settings
from trapline.vision.photo import encode_jpeg
from trapline_training.data.labels import Vocabulary
from trapline_training.data.take_apart import take_apart
from trapline_training.recipe import Recipe

# One period between full scans, after the first frame.
FRAMES = 37
ARRIVALS = 3


def write_frames(folder, card, number):
    """`number` real insects, then three more a frame, under sensor noise and changing light."""
    rng = np.random.default_rng(0)
    height, width = card.bare.shape[:2]
    pitch = np.sqrt(0.35 * width * height / (max(number, 300) + ARRIVALS * FRAMES))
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
            replace(fitting[rng.integers(len(fitting))], x=x, y=y).stick_on(pixels)
        lit = cv2.convertScaleAbs(pixels, alpha=rng.uniform(0.9, 1))
        data = encode_jpeg(cv2.subtract(lit, grain[frame:][:height]), quality=95)
        (folder / f"2026-06-01T10{frame:02}00Z.jpg").write_bytes(data)


def time_frames(card, number):
    with tempfile.TemporaryDirectory() as scratch:
        folder, stamps, reads = Path(scratch), [], []
        write_frames(folder, card, number)
        paths = sorted(folder.iterdir())

        def between_frames(_pixels, counts):
            ended = time.perf_counter()
            cv2.imread(str(paths[len(reads)]))
            stamps.append((ended, time.perf_counter(), counts))
            reads.append(stamps[-1][1] - ended)

        with open_trap(TrapConfig(state=folder / "state")) as trap:
            camera = FolderCamera(folder, timezone.utc, trap.is_done, settle_s=0)
            trap.run(camera, until_done=True, on_frame=between_frames)
    took = [stamps[n][0] - stamps[n - 1][1] for n in range(1, FRAMES)]
    read_s, last = median(reads), stamps[-1][2]
    print(
        f"{card.bare.size / 3e6:.0f} MP, {number} insects: imread {read_s * 1000:.0f} ms; a frame "
        f"{median(took) * 1000:.0f} ms, median {median(took) / read_s:.2f} x, "
        f"mean {mean(took) / read_s:.2f} x; counted "
        f"{sum(last.card_total.values()) + last.abstentions.card_total} of "
        f"{number + ARRIVALS * (FRAMES - 1)}",
        flush=True,
    )


if __name__ == "__main__":
    vocabulary = Vocabulary(load_settings(Recipe, RECIPE))
    for dataset, stem, numbers in (
        ("greenhouse", "1113", (30, 300, 3000)),
        ("field", "15e612cd", (30,)),
    ):
        (photo,) = (one for one in read_folder(DATA / dataset) if one.group == stem)
        for insects in numbers:
            time_frames(take_apart(photo, vocabulary), insects)
