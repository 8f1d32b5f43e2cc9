"""Measure teaching on real photos that neither the examples nor any shipped weights come from.

python tests/benchmarks/teaching.py [--model BUNDLE] [--trained BUNDLE] [greenhouse liners olive]

`--trained` is a bundle that was trained on the liners outside TEST_LINERS, for comparison.
"""

import argparse
from collections import Counter as Tally
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import tomli
from folds import DATA, LINERS, RECIPE

from trapline import Counter
from trapline.labels.folder import read_folder, read_folders
from trapline.labels.photos import boxes_of, match_by_centre
from trapline.labels.teaching import gather_photos
from trapline.vision.counter import find_insects
from trapline.vision.model import Model
from trapline.vision.teaching.features import describe
from trapline.vision.teaching.learner import learn
from trapline_training.data.split import named_like

DRAWS = 20
LEFT_OUT = tomli.loads(RECIPE.read_text())["leave_out"]
TEST_LINERS = ("liner02.*", "liner18.*", "liner22.*", "liner26.*", "liner30.*")
TEST_OLIVE = ("h_2.*", "castellar_2_1.*")
GREENHOUSE = (DATA / "greenhouse", DATA / "greenhouse-more")
THREE = ("WF", "MR", "NC")


def split(photos, patterns):
    """Return the photos that examples may come from, and the test photos."""
    test = named_like(photos, patterns)
    return [photo for photo in photos if photo not in test], test


@cache
def finds(photo):
    """Return the boxes that `count` gives a photo, and their features."""
    pixels = photo.read()
    quality, boxes = find_insects(model, pixels)
    boxes = boxes if quality == "ok" else boxes[:0]
    return boxes, describe(pixels, boxes)


@cache
def examples_on(photo):
    return gather_photos([(photo, {})], model).examples


def sure_names(lessons, features):
    return np.array([one.label if one and one.sure else "" for one in lessons.propose(features)])


def taught(lessons):
    return lambda photo: (finds(photo)[0], sure_names(lessons, finds(photo)[1]))


def score(namer, photos, label):
    """Count a name's hits, its false ones and its misses. What is `unsure` counts neither way."""
    tally = Tally()
    for photo in photos:
        boxes, names = namer(photo)
        given = boxes[np.flatnonzero(names == label)]
        own, unsure = (
            boxes_of([m for m in photo.marks if m.label == x]) for x in (label, "unsure")
        )
        paired = match_by_centre(given, own) >= 0
        false = (match_by_centre(given[~paired], unsure) < 0).sum()
        tally.update(hits=paired.sum(), false=false, missed=len(own) - paired.sum())
    return tally


def f1(tally):
    return 2 * tally["hits"] / (2 * tally["hits"] + tally["false"] + tally["missed"])


def say(what, values, form=".2f"):
    low, middle, high = (format(x, form) for x in np.quantile(values, [0, 0.5, 1]))
    print(f"{what}: mean {np.mean(values):{form}}, median {middle}, from {low} to {high}")


def draw(rng, examples, label, number):
    """Pick examples as a class folder would hold them, with nothing else of their photos."""
    own = [one for one in examples if one.label == label and not one.unboxed]
    return [replace(own[row], whole_photo=False) for row in rng.permutation(len(own))[:number]]


def strangers_named(namer, label):
    """Return the share of each camera's finds that get the name."""
    sets = {"phone": [DATA / "phone-cards"], "field": [DATA / "field"], "greenhouse": GREENHOUSE}
    names = {
        kind: np.concatenate([namer(photo)[1] for photo in test_photos(*folders)])
        for kind, folders in sets.items()
    }
    return {f"{len(one)} {kind}": 100 * np.mean(one == label) for kind, one in names.items()}


@cache
def test_photos(*folders):
    return split(read_folders(folders), LEFT_OUT)[1]


def greenhouse():
    pool, test = split(read_folders(GREENHOUSE), LEFT_OUT)[0], test_photos(*GREENHOUSE)
    examples = [one for photo in pool for one in examples_on(photo)]
    print("Greenhouse:", dict(Tally(mark.label for photo in test for mark in photo.marks)))
    for number, others in ((10, 0), (10, 30), (20, 30)):
        tallies = []
        for rng in map(np.random.default_rng, range(DRAWS)):
            drawn = [one for label in THREE for one in draw(rng, examples, label, number)]
            lessons = learn(drawn + draw(rng, examples, None, others))
            tallies.append({label: score(taught(lessons), test, label) for label in THREE})
        pooled = [sum(one.values(), Tally()) for one in tallies]
        say(f"  F1 from {number} each and {others} others", [f1(one) for one in pooled])
        for label in THREE:
            total = sum((one[label] for one in tallies), Tally())
            right = total["hits"] / max(total["hits"] + total["false"], 1)
            say(f"    {label}, {right:.0%} right, F1", [f1(one[label]) for one in tallies])


def liners():
    pool, test = split(read_folder(LINERS), TEST_LINERS)
    print(f"Liners: {sum(len(photo.marks) for photo in test)} flies on {len(test)} tiles")
    scores, shares = [], []
    for rng in map(np.random.default_rng, range(DRAWS)):
        tiles = [pool[row] for row in rng.permutation(len(pool))[:10]]
        namer = taught(learn([one for tile in tiles for one in examples_on(tile)]))
        scores.append(f1(score(namer, test, "fruitfly")))
        shares.append(strangers_named(namer, "fruitfly"))
    say(f"  F1 from ten tiles, reliable in {np.count_nonzero(scores)} of {DRAWS}", scores)
    for kind in shares[0]:
        say(f"  % of {kind} finds given that name", [one[kind] for one in shares], ".1f")
    every = score(lambda p: (finds(p)[0], np.full(len(finds(p)[0]), "fruitfly")), test, "fruitfly")
    print(f"  Naming every find: F1 {f1(every):.2f}, {every['hits']} hits")
    if args.trained:
        counter = Counter(args.trained)

        def namer(photo):
            insects = counter.count(photo.path).insects
            boxes = np.reshape([one.box for one in insects], (-1, 4))
            return boxes, np.array([one.label or "" for one in insects])

        print(f"  The trained bundle: F1 {f1(score(namer, test, 'fruitfly')):.2f}")
        for kind, share in strangers_named(namer, "fruitfly").items():
            print(f"    % of {kind} finds given its name: {share:.1f}")


def olive():
    pool, test = (
        gather_photos([(photo, {}) for photo in photos], model).examples
        for photos in split(read_folder(DATA / "olive-crops"), TEST_OLIVE)
    )
    features, is_fly = np.array([one.features for one in test]), [bool(one.label) for one in test]
    print(f"Olive: {sum(is_fly)} flies among {len(test)} pictures")
    for flies, others in ((10, 0), (10, 30), (30, 90), (100, 400)):
        named, reliable = [], 0
        for rng in map(np.random.default_rng, range(DRAWS)):
            lessons = learn(draw(rng, pool, "olive fly", flies) + draw(rng, pool, None, others))
            named += np.compress(sure_names(lessons, features) != "", is_fly).tolist()
            reliable += len(lessons.counted)
        print(
            f"  From {flies} and {others} others: reliable in {reliable} of {DRAWS}; "
            f"{len(named)} named in all, {sum(named)} right"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (greenhouse, liners, olive)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", type=Path)
    parser.add_argument("--trained", type=Path)
    args = parser.parse_args()
    model = Model(args.model, "cpu")
    for name in args.parts:
        parts[name]()
