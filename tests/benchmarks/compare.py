"""Trapline beside SAHI, YOLO11n and MobileNetV3: accuracy, time and memory on left-out photos.

python tests/benchmarks/compare.py runs

Whatever is not yet trained in that folder is trained first. The timing needs an idle Linux machine.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

import numpy as np
from accuracy import train
from peers.training import train_peer

from trapline_export.calibrate import DETECTION_THRESHOLDS, Survey, detection_threshold
from trapline_training.data.labels import Vocabulary
from trapline_training.record import read_record
from trapline_training.scoring import Tally, f1, score_detection, score_naming

FOLD = "a"
# From the fastest to the slowest.
SCALES = [
    {"megapixels": megapixels, "halved": halved}
    for megapixels in (0.7, 1.0, 1.4, 2.0)
    for halved in (True, False)
]
# A scale keeps its accuracy if the mean of its two F1s is this close to the best scale's.
F1_SLACK = 0.01
SIZES = {"greenhouse": "18 MP", "field": "5 MP"}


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


def tally(results, photos, vocabulary, threshold=0):
    """Naming is scored on greenhouse cards, and detection on field frames."""
    naming, detection = Tally(), Tally()
    for result, photo in zip(results, photos, strict=True):
        boxes, _, names = columns(result, threshold)
        if photo.dataset.name == "greenhouse":
            naming.update(score_naming(boxes, names, photo.marks, vocabulary))
        else:
            detection.update(score_detection(boxes, photo.marks, vocabulary, min_iou=0.5))
    return (
        (naming["right"], naming["wrong"], naming["known"] - naming["right"]),
        (detection["hits"], detection["false"], detection["missed"]),
    )


def calibrate(name, folder, scales, photos, vocabulary):
    """Choose a peer's scale, and its threshold by Trapline's own rule."""
    tried = []
    for scale in scales:
        options = {"labels": [*vocabulary.labels, None], **scale}
        results = run(name, folder, {**options, "threshold": DETECTION_THRESHOLDS[0]}, photos)
        surveys = [
            Survey(photo, *columns(result)[:2], energies=None)
            for photo, result in zip(photos, results, strict=True)
        ]
        threshold = detection_threshold(surveys, vocabulary)
        scores = [f1(*counts) for counts in tally(results, photos, vocabulary, threshold)]
        print(f"{name} {scale} at {threshold}: F1 {np.round(scores, 3)}", file=sys.stderr)
        tried.append((np.mean(scores), {**options, "threshold": threshold}))
    best = max(score for score, _ in tried)
    return next(options for score, options in tried if score >= best - F1_SLACK)


def compare(runs):
    ours = runs / "folds" / FOLD
    if not (ours / "bundle").exists():
        train(runs / "folds", [FOLD])
    record = read_record(ours)
    parts, vocabulary = record.photos(), Vocabulary(record.recipe)
    contenders = {"imread": (ours, {}), "ours": (ours / "bundle", {})}
    for name, scales in (("tuned", SCALES), ("stock", [{}])):
        folder = runs / "peers" / name
        train_peer(name, record, folder)
        contenders[name] = folder, calibrate(name, folder, scales, parts.calibration, vocabulary)
        print(f"{name}: {contenders[name][1]}")

    for row, (dataset, size) in enumerate(SIZES.items()):
        photos = [photo for photo in parts.test if photo.dataset.name == dataset]
        measure = ("named", "detection")[row]
        print(f"\n| {len(photos)} photos, {size} | F1, {measure} | Right, wrong, missed ", end="")
        print("| ms | Times Trapline's | Peak MB |\n|---|---|---|---|---|---|")
        results = {
            name: run(name, *contender, photos, repeats=2 if name == "stock" else 7)
            for name, contender in contenders.items()
        }
        for name, found in results.items():
            counts = tally(found, photos, vocabulary)[row]
            seconds = np.array([[one["seconds"] for one in results[n]] for n in (name, "ours")])
            accuracy = " | " if name == "imread" else f"{f1(*counts):.3f} | {counts}"
            print(
                f"| {name} | {accuracy} | {1000 * median(seconds[0]):.0f} | "
                f"{median(seconds[0] / seconds[1]):.2f} | {found[-1]['peak_mb']:.0f} |"
            )


if __name__ == "__main__":
    compare(Path(sys.argv[1]))
