"""Test the gate on a kind of by-catch that it was never taught to refuse.

python tests/benchmarks/look_alikes.py RUN [--steps N]

The greenhouse by-catch is sorted into three groups by size, shape and colour, and every other
unnamed insect joins the nearest. The run's classifier is trained and calibrated again without each
whole group in turn, so all of a group's members are new to the gate, on whatever card they lie.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from accuracy import found_on, trial_of
from measures import named_f1
from sklearn.cluster import KMeans
from traits import SIDE_PX, traits_of

from trapline import Counter
from trapline.vision.boxes import bounds, lengths
from trapline.vision.crop import crop
from trapline_export.staging import stage
from trapline_training.classifier.network import Classifier
from trapline_training.data.cutout import cut_out
from trapline_training.data.labels import Kind, Vocabulary
from trapline_training.data.library import Library
from trapline_training.data.split import Split
from trapline_training.record import RunRecord, read_record
from trapline_training.run import fit_classifier
from trapline_training.scoring import Tally, score_naming

GROUPS = 3


def group_strangers(photos, vocabulary):
    """Return each stranger's group, by its photo and its place among the marks. 0 is largest."""
    keys, traits, indoors = [], [], []
    for photo in photos:
        pixels = photo.read()
        for place, mark in enumerate(photo.marks):
            if vocabulary.kind(mark.label) is Kind.STRANGER:
                box = bounds(cut_out(pixels, mark)[1])
                small = crop(pixels, box, SIDE_PX, 1.3)
                traits.append(traits_of(small[None], lengths(box[None]) / max(pixels.shape)))
                keys.append((photo.path, place))
                indoors.append(trial_of(photo) == "greenhouse")
    traits = np.concatenate(traits)
    groups = KMeans(GROUPS, n_init=10, random_state=0).fit(traits[indoors]).predict(traits)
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


def try_without(run, group, hidden, steps):
    record, folder = read_record(run), run / f"look-alikes-{group}"
    vocabulary, parts = Vocabulary(record.recipe), record.photos()
    settings = record.recipe.classifier
    settings = settings.model_copy(update={"steps": steps or settings.steps})
    recipe = record.recipe.model_copy(update={"classifier": settings})
    training, calibration = without(parts.training, hidden), without(parts.calibration, hidden)
    (folder / "bundle").mkdir(parents=True, exist_ok=True)
    shutil.copy(run / "detector.pt", folder)
    (folder / "run.json").write_text(record.model_copy(update={"recipe": recipe}).model_dump_json())
    torch.manual_seed(recipe.seed)
    classifier = Classifier(recipe.classifier, len(vocabulary.species), pretrained=True)
    fit_classifier(classifier, recipe, training, calibration, Library(training, recipe), folder)
    with patch.object(RunRecord, "photos", return_value=Split(training, calibration, [])):
        stage(folder, folder / "bundle")

    counter, tally, known = Counter(folder / "bundle"), Tally(), Tally()
    for photo in parts.test + parts.training + parts.calibration:
        if trial_of(photo) == "greenhouse":
            found = found_on(counter, photo.path)
            marks = [mark for at, mark in enumerate(photo.marks) if (photo.path, at) in hidden]
            tally.update(score_naming(*found, marks, vocabulary))
            # A gate that refused everything would name no look-alike either.
            if photo.path in record.test:
                known.update(score_naming(*found, photo.marks, vocabulary))
    cells = [tally[key] for key in ("strangers", "strangers_abstained", "strangers_named")]
    print("|", *(f"{cell} |" for cell in (group, *cells)), named_f1(known)[1], "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--steps", type=int)
    args = parser.parse_args()
    record = read_record(args.run)
    parts = record.photos()
    photos = parts.training + parts.calibration + parts.test
    groups = group_strangers(photos, Vocabulary(record.recipe))
    print("| Group | Members | Reported | Named | Known insects on test cards |")
    print("|---|---|---|---|---|")
    for group in range(GROUPS):
        hidden = {key for key, number in groups.items() if number == group}
        try_without(args.run, group, hidden, args.steps)
