"""Trapline beside SAHI, YOLO11n and MobileNetV3: accuracy, time and memory on left-out photos.

python tests/benchmarks/compare.py runs/starter runs/peers

The first folder is the starter's run, whose photos the peers share. Whatever is not yet trained and
calibrated in the second is done first. The timing needs an idle Linux machine.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

import numpy as np
from accuracy import VOCABULARY, is_judged, tally_detection, trial_of
from peers.training import train_peer

from trapline_export.calibrate import DETECTION_THRESHOLDS, Survey, detection_threshold
from trapline_training.record import read_record
from trapline_training.scoring import Tally, f1, score_naming

# From the fastest to the slowest.
SCALES = [
    {"megapixels": megapixels, "halved": halved}
    for megapixels in (0.7, 1.0, 1.4, 2.0)
    for halved in (True, False)
]
# A scale keeps its accuracy if the mean of its three F1s is this close to the best scale's.
F1_SLACK = 0.01
SIZES = {"greenhouse": "18 MP", "field": "5 MP", "phone-cards": "3 MP"}


def run(name, folder, options, photos, repeats=1):
    job = [name, str(folder.resolve()), options, [str(photo.path) for photo in photos], repeats]
    done = subprocess.run(
        [sys.executable, "-m", "peers"],
        input=json.dumps(job),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        cwd=Path(__file__).parent,
        # Loading ultralytics has set this to 1.
        env={**os.environ, "OMP_NUM_THREADS": str(len(os.sched_getaffinity(0)))},
    )
    return json.loads(done.stdout.splitlines()[-1])


def columns(result, threshold=0):
    insects = [one for one in result["insects"] if one[1] >= threshold]
    boxes, scores, names = ([one[column] for one in insects] for column in range(3))
    return np.reshape(boxes, (-1, 4)), np.array(scores), names


def tally(results, photos, trial, threshold=0):
    """Return right, wrong and missed: of the names on greenhouse cards, and else of the boxes."""
    total = Tally()
    for result, photo in zip(results, photos, strict=True):
        boxes, _, names = columns(result, threshold)
        if trial_of(photo) == trial:
            total.update(score_naming(boxes, names, photo.marks, VOCABULARY))
            total.update(tally_detection(photo, boxes))
    if trial == "greenhouse":
        return total["right"], total["wrong"], total["known"] - total["right"]
    return total["hits"], total["false"], total["missed"]


def calibrate(name, folder, photos):
    """Choose a peer's scale, and its threshold by Trapline's own rule."""
    tried = []
    for scale in SCALES if name == "tuned" else [{}]:
        options = {"labels": [*VOCABULARY.labels, None], **scale}
        results = run(name, folder, {**options, "threshold": DETECTION_THRESHOLDS[0]}, photos)
        surveys = []
        for photo, result in zip(photos, results, strict=True):
            boxes, scores, _ = columns(result)
            judged = is_judged(photo, boxes)
            surveys.append(Survey(photo, boxes[judged], scores[judged], energies=None))
        threshold = detection_threshold(surveys, VOCABULARY)
        scores = [f1(*tally(results, photos, trial, threshold)) for trial in SIZES]
        print(f"{name} {scale} at {threshold}: F1 {np.round(scores, 3)}", file=sys.stderr)
        tried.append((np.mean(scores), {**options, "threshold": threshold}))
    best = max(score for score, _ in tried)
    return next(options for score, options in tried if score >= best - F1_SLACK)


def prepare(name, record, folder):
    """Return a peer's options, training and calibrating it if that has not been done."""
    if not (saved := folder / "options.json").exists():
        train_peer(name, record, folder)
        saved.write_text(json.dumps(calibrate(name, folder, record.photos().calibration)))
    print(f"{name}: {saved.read_text()}")
    return json.loads(saved.read_text())


def compare(starter, peers):
    record = read_record(starter)
    contenders = {"imread": {}, "ours": {}}
    contenders |= {name: prepare(name, record, peers / name) for name in ("tuned", "stock")}
    left_out = record.photos().test
    for trial, size in SIZES.items():
        photos = [photo for photo in left_out if trial_of(photo) == trial]
        print(f"\n| {len(photos)} photos, {size} | F1 | Right, wrong, missed ", end="")
        print("| ms | Times Trapline's | Peak MB |\n|---|---|---|---|---|---|")
        results = {
            name: run(name, peers / name, options, photos, repeats=1 if name == "stock" else 3)
            for name, options in contenders.items()
        }
        for name, found in results.items():
            counts = tally(found, photos, trial)
            seconds = np.array([[one["seconds"] for one in results[n]] for n in (name, "ours")])
            accuracy = " | " if name == "imread" else f"{f1(*counts):.3f} | {counts}"
            print(
                f"| {name} | {accuracy} | {1000 * median(seconds[0]):.0f} | "
                f"{median(seconds[0] / seconds[1]):.2f} | {found[-1]['peak_mb']:.0f} |"
            )


if __name__ == "__main__":
    compare(*map(Path, sys.argv[1:3]))
