"""Test the gate on a kind of by-catch that it was never taught to refuse.

python tests/benchmarks/look_alikes.py runs/folds [FOLD...]

The greenhouse by-catch is sorted into three groups by size, shape and colour, and each field insect
joins the nearest. Each fold's classifier is trained and calibrated again without one whole group.
"""

import shutil
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from accuracy import found_on
from folds import SETS
from sklearn.cluster import KMeans

from trapline import Counter
from trapline.vision import likeness
from trapline.vision.boxes import bounds, lengths
from trapline.vision.crop import crop
from trapline_export.staging import stage
from trapline_training.classifier.network import Classifier
from trapline_training.data.cutout import cut_out
from trapline_training.data.folder import read_folders
from trapline_training.data.labels import Kind, Vocabulary
from trapline_training.data.library import Library
from trapline_training.data.split import Split
from trapline_training.record import RunRecord, read_record
from trapline_training.run import fit_classifier
from trapline_training.scoring import Tally, score_naming

# By size, the group that each fold goes without: pale moth flies, small dark gnats, large flies.
RANKS = {"b": 0, "a": 1, "c": 2}


def group_strangers(photos, vocabulary):
    """Return each stranger's group, by its photo and its place among the marks."""
    keys, traits = [], []
    for photo in photos:
        pixels = photo.read()
        for place, mark in enumerate(photo.marks):
            if vocabulary.kind(mark.label) is Kind.STRANGER:
                box = bounds(cut_out(pixels, mark)[1])
                small = crop(pixels, box, likeness.SIDE_PX, 1.3)
                traits.append(
                    likeness.traits_of(small[None], lengths(box[None]) / max(pixels.shape))
                )
                keys.append((photo.path, place))
    traits = np.concatenate(traits)
    indoors = [path.is_relative_to(SETS[0]) for path, _ in keys]
    groups = KMeans(len(RANKS), n_init=10, random_state=0).fit(traits[indoors]).predict(traits)
    ranks = np.argsort(np.argsort(-np.bincount(groups[indoors])))
    return dict(zip(keys, ranks[groups].tolist(), strict=True))


def without(photos, hidden):
    """An unsure mark is painted out, and is neither an outlier nor background."""
    return [
        replace(
            photo,
            marks=tuple(
                replace(mark, label="unsure") if (photo.path, place) in hidden else mark
                for place, mark in enumerate(photo.marks)
            ),
        )
        for photo in photos
    ]


def try_fold(run, hidden):
    record, folder = read_record(run), run / "look-alikes"
    recipe, vocabulary, parts = record.recipe, Vocabulary(record.recipe), record.photos()
    training, calibration = without(parts.training, hidden), without(parts.calibration, hidden)
    (folder / "bundle").mkdir(parents=True, exist_ok=True)
    for name in ("run.json", "detector.pt"):
        shutil.copy(run / name, folder)
    torch.manual_seed(recipe.seed)
    classifier = Classifier(recipe.classifier, len(vocabulary.species), pretrained=True)
    fit_classifier(classifier, recipe, training, calibration, Library(training, recipe), folder)
    with patch.object(RunRecord, "photos", return_value=Split(training, calibration, [])):
        stage(folder, folder / "bundle")

    counter, tallies = Counter(folder / "bundle"), defaultdict(Tally)
    for photo in parts.test + parts.training + parts.calibration:
        marks = [mark for place, mark in enumerate(photo.marks) if (photo.path, place) in hidden]
        if marks:
            found = found_on(counter, photo.read())
            part = "left out" if photo.path in record.test else "seen, but not by the gate"
            tallies[f"{photo.dataset.name}, {part}"].update(score_naming(*found, marks, vocabulary))
    for name, t in tallies.items():
        print(
            f"| {run.name} | {name} | {t['strangers']} | {t['strangers_abstained']} | "
            f"{t['strangers_named']} |",
            flush=True,
        )


if __name__ == "__main__":
    runs, folds = Path(sys.argv[1]), sys.argv[2:] or list(RANKS)
    groups = group_strangers(read_folders(SETS), Vocabulary(read_record(runs / folds[0]).recipe))
    print("| Fold | Photos | Of the group | Reported | Named |\n|---|---|---|---|---|")
    for fold in folds:
        try_fold(runs / fold, {key for key, group in groups.items() if group == RANKS[fold]})
