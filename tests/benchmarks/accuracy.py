"""Score a bundle on the real photos that neither its training nor its thresholds saw.

python tests/benchmarks/accuracy.py score [BUNDLE...]
python tests/benchmarks/accuracy.py train runs/folds

With no bundle, it scores the starter. `train` makes a bundle for each fold of the starter's recipe.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from changes import CHANGES, far_and_tilted
from folds import FOLDS, LINERS, RECIPE, SETS
from measures import print_table
from transplant import transplant

from trapline import Counter
from trapline.cli import main as trapline
from trapline.labels.folder import read_folders
from trapline.settings import load_settings
from trapline.vision.boxes import centres, lengths
from trapline_training.data.labels import Kind, Vocabulary
from trapline_training.recipe import Recipe
from trapline_training.scoring import (
    Tally,
    boxes_of,
    match_by_centre,
    score_detection,
    score_naming,
)

# The phone cards' labels leave out what is shorter.
SPECK_PX = 24
STARTER_RECIPE = load_settings(Recipe, RECIPE)
VOCABULARY = Vocabulary(
    STARTER_RECIPE.model_copy(
        update={"stranger_labels": (*STARTER_RECIPE.stranger_labels, "fruitfly")}
    )
)


def train(runs, folds):
    for fold in folds:
        left_out, calibration = FOLDS[fold]
        run = runs / fold
        options = [f"--leave-out={pattern}" for pattern in left_out]
        options += [f"--calibrate={pattern}" for pattern in calibration]
        options += [f"--config={RECIPE}", f"--out={run}"]
        assert trapline(["train", *map(str, SETS), *options]) == 0
        assert trapline(["export", str(run), f"--out={run / 'bundle'}"]) == 0


def found_on(counter, photo):
    return boxes_and_names(counter.count(photo))


def boxes_and_names(count):
    boxes = np.array([insect.box for insect in count.insects], np.float32).reshape(-1, 4)
    return boxes, [insect.label for insect in count.insects]


def trial_of(photo):
    """Both greenhouse sets come from one site and one camera."""
    return photo.dataset.name.removesuffix("-more")


def off_the_card(pixels, boxes):
    """Count the boxes outside the hull of the largest yellow area, without Trapline's outline."""
    yellow = cv2.inRange(cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV), (12, 140, 70), (40, 255, 255))
    outlines = cv2.findContours(yellow, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    hull = cv2.convexHull(max(outlines, key=cv2.contourArea))
    return sum(cv2.pointPolygonTest(hull, point, False) < 0 for point in centres(boxes).tolist())


def tally_photo(counter, photo, pixels):
    """A photo that is refused counts as one on which nothing was found."""
    count = counter.count(photo.path)
    boxes, names = boxes_and_names(count)
    tally = score_naming(boxes, names, photo.marks, VOCABULARY)
    tally.update(photos=1, refused=int(count.counts is None), boxes=len(boxes))
    tally.update(named=len(names) - names.count(None))
    tally.update(f"counted {name}" for name in names)
    tally.update(f"labelled {VOCABULARY.name(mark.label)}" for mark in photo.marks)
    if trial_of(photo) == "phone-cards":
        tally["off the card"] = off_the_card(pixels, boxes)
        x, y = int(is_judged(photo, boxes).sum()), len(photo.marks)
        tally.update(x=x, y=y, xx=x * x, yy=y * y, xy=x * y)
    tally.update(tally_detection(photo, boxes))
    return tally


def is_judged(photo, boxes):
    paired = match_by_centre(boxes, boxes_of(photo.marks)) >= 0
    return paired | (lengths(boxes) >= SPECK_PX) | (trial_of(photo) != "phone-cards")


def tally_detection(photo, boxes):
    min_iou = 0.5 if trial_of(photo) == "field" else None
    return score_detection(boxes[is_judged(photo, boxes)], photo.marks, VOCABULARY, min_iou)


def tally_photos(counter, photos, tallies):
    for photo in photos:
        # A liner's tiles are one card. A camera's frames show different cards.
        card = photo.group if photo.dataset == LINERS else photo.path.name
        tallies[trial_of(photo)][card].update(tally_photo(counter, photo, photo.read()))


def tally_changes(counter, cards, tallies):
    """Tally the greenhouse cards under simulated light, colours and distance."""
    for photo in cards:
        pixels = photo.read()
        for change, apply in CHANGES.items():
            boxes, names = found_on(counter, changed := apply(pixels))
            tally = score_naming(boxes * len(pixels) / len(changed), names, photo.marks, VOCABULARY)
            tallies[f"greenhouse, {change}"][photo.group].update(tally)
        far = found_on(counter, far_and_tilted(pixels))[1]
        tallies["greenhouse, far and tilted"][photo.group].update(
            far=len(far) - far.count(None), near=tallies["greenhouse"][photo.path.name]["named"]
        )


def tally_transplants(counter, by_trial, tallies):
    for blend in ("opaque", "poisson"):
        for source, target, kind in (
            ("greenhouse", "field", Kind.KNOWN),
            ("field", "greenhouse", Kind.STRANGER),
        ):
            cards = transplant(by_trial[source], by_trial[target], kind, VOCABULARY, blend)
            for card, marks in cards:
                boxes, names = found_on(counter, card)
                for group, mark in marks:
                    tally = score_naming(boxes, names, [mark], VOCABULARY)
                    tallies[f"{source} on {target}, {blend}"][group].update(tally)


def unseen_by(counter, photos):
    seen = counter.manifest.figures["training"]["photos"].split()
    return [photo for photo in photos if photo.fingerprint not in seen]


def new_tallies():
    return defaultdict(lambda: defaultdict(Tally))


def score(bundles):
    photos, tallies = read_folders([*SETS, LINERS]), new_tallies()
    for bundle in bundles or [None]:
        counter, by_trial = Counter(bundle), defaultdict(list)
        unseen = unseen_by(counter, photos)
        for photo in unseen:
            by_trial[trial_of(photo)].append(photo)
        tally_photos(counter, unseen, tallies)
        tally_changes(counter, by_trial["greenhouse"], tallies)
        if by_trial["greenhouse"] and by_trial["field"]:
            tally_transplants(counter, by_trial, tallies)
    print_table(tallies)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["train", "score"])
    parser.add_argument("folders", type=Path, nargs="*")
    args = parser.parse_args()
    if args.step == "train":
        (runs,) = args.folders
        train(runs, FOLDS)
    else:
        score(args.folders)
