"""Cross-validate the starter's recipe, on cards and cameras that each fold's model never saw.

python tests/benchmarks/accuracy.py train runs/folds [FOLD...]
python tests/benchmarks/accuracy.py score runs/folds [FOLD...]
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from changes import CHANGES
from folds import FOLDS, RECIPE, SETS

from trapline import Counter
from trapline.cli import main as trapline
from trapline.vision.boxes import bounds, centres, intersection
from trapline.vision.photo import read_photo
from trapline.vision.scale import resize
from trapline_training.data.cutout import cut_out
from trapline_training.data.folder import read_folders
from trapline_training.data.labels import Kind, Mark, Vocabulary
from trapline_training.data.paste import middle_of, moved, paste, placement
from trapline_training.data.split import matching
from trapline_training.record import read_record
from trapline_training.scoring import Tally, f1, score_detection, score_naming

PASTED_A_CARD = 40
RESAMPLES = 2000


def train(runs, folds):
    for fold in folds or FOLDS:
        left_out, calibration = FOLDS[fold]
        run = runs / fold
        options = [f"--leave-out={pattern}" for pattern in left_out]
        options += [f"--calibrate={pattern}" for pattern in calibration]
        options += [f"--config={RECIPE}", f"--out={run}"]
        assert trapline(["train", *map(str, SETS), *options]) == 0
        assert trapline(["export", str(run), f"--out={run / 'bundle'}"]) == 0


def found_on(counter, pixels):
    insects = counter.count(pixels).insects
    boxes = np.array([insect.box for insect in insects], np.float32).reshape(-1, 4)
    return boxes, [insect.label for insect in insects]


def transplant(sources, targets, kind, vocabulary, blend):
    """Yield target cards with the sources' insects of a kind on bare spots, and their marks."""
    rng = np.random.default_rng(0)
    waiting = []
    for photo in sources:
        pixels = read_photo(photo.path)
        for mark in photo.marks:
            cutout, outline = cut_out(pixels, mark)
            if vocabulary.kind(mark.label) is kind and cutout.alpha is not None:
                share = np.ptp(outline[:, 0]) / np.ptp(cutout.outline[:, 0]) / max(pixels.shape)
                waiting.append((photo, mark, cutout, share))
    for number, start in enumerate(range(0, len(waiting), PASTED_A_CARD)):
        target = targets[number % len(targets)]
        card, marks = read_photo(target.path), []
        taken = [mark.box for mark in target.marks]
        for source, mark, cutout, share in waiting[start : start + PASTED_A_CARD]:
            # It takes up the same share of the frame as it did at home.
            for _ in range(500):
                spot = rng.uniform(0.1, 0.9, 2) * card.shape[1::-1]
                matrix = placement(middle_of(cutout), spot, share * max(card.shape))
                box = bounds(moved(cutout.outline, matrix))
                room = (box + np.array([-20, -20, 20, 20])).astype(int).clip(0)
                under = card[room[1] : room[3], room[0] : room[2]]
                bare = under.max(axis=2).min() > 70 and under.std(axis=(0, 1)).max() < 12
                if bare and not intersection(room, np.array(taken).reshape(-1, 4)).any():
                    (poisson_paste if blend == "poisson" else paste)(card, cutout, matrix, blend)
                    taken.append(room)
                    marks.append((source.group, Mark(mark.label, box)))
                    break
        yield card, marks


def poisson_paste(card, cutout, matrix, _blend):
    """OpenCV's seamless cloning, which training never uses."""
    side = round(len(cutout.pixels) * matrix[0, 0])
    mask = np.zeros((side, side), np.uint8)
    cv2.fillPoly(mask, [np.round(cutout.outline * matrix[0, 0]).astype(np.int32)], 255)
    mask = cv2.dilate(mask, np.ones((7, 7), np.uint8))
    x, y = centres(bounds(moved(cutout.outline, matrix))).astype(int)
    reach = max(cv2.boundingRect(mask)[2:]) // 2 + 8
    left, top = max(0, x - reach), max(0, y - reach)
    under = card[top : y + reach, left : x + reach]
    patch = resize(cutout.pixels, side, side)
    under[:] = cv2.seamlessClone(patch, under.copy(), mask, (x - left, y - top), cv2.NORMAL_CLONE)


def tally_folds(runs, folds):
    """Return a tally for each trial and each card or camera."""
    tallies = defaultdict(lambda: defaultdict(Tally))
    photos = read_folders(SETS)
    for fold in folds or FOLDS:
        record, counter = read_record(runs / fold), Counter(runs / fold / "bundle")
        vocabulary = Vocabulary(record.recipe)
        unseen = defaultdict(list)
        for photo in matching(photos, record.recipe.leave_out):
            assert photo.path not in record.training + record.calibration
            trial = photo.dataset.name
            unseen[trial].append(photo)
            pixels = read_photo(photo.path)
            boxes, names = found_on(counter, pixels)
            tally = tallies[trial][photo.path.name if trial == "no-insects" else photo.group]
            tally.update(score_detection(boxes, photo.marks, vocabulary, min_iou=0.5))
            tally.update(score_naming(boxes, names, photo.marks, vocabulary))
            tally.update(f"counted {name}" for name in names)
            tally.update(f"labelled {vocabulary.name(mark.label)}" for mark in photo.marks)
            for change, apply in CHANGES.items():
                if trial == "greenhouse" or (trial == "field" and "card" not in change):
                    after = found_on(counter, changed := apply(pixels))
                    after = after[0] * len(pixels) / len(changed), after[1]
                    tally = tallies[f"{trial}, {change}"][photo.group]
                    tally.update(score_detection(after[0], photo.marks, vocabulary, min_iou=0.5))
                    tally.update(score_naming(*after, photo.marks, vocabulary))
            half = resize(pixels, pixels.shape[1] // 2, pixels.shape[0] // 2)
            for change, changed in (("half size", half), ("turned", np.rot90(pixels))):
                before, after = Tally(names), Tally(found_on(counter, changed)[1])
                moved_by = sum(abs(after[name] - before[name]) for name in before | after)
                tallies[f"{trial}, {change}"][photo.group].update(found=len(names), moved=moved_by)
        for blend in ("opaque", "poisson"):
            for source, target, kind in (
                ("greenhouse", "field", Kind.KNOWN),
                ("field", "greenhouse", Kind.STRANGER),
            ):
                cards = transplant(unseen[source], unseen[target], kind, vocabulary, blend)
                for card, marks in cards:
                    boxes, names = found_on(counter, card)
                    for group, mark in marks:
                        tally = score_naming(boxes, names, [mark], vocabulary)
                        tallies[f"{source} on {target}, {blend}"][group].update(tally)
    return tallies


def share(part, whole):
    return lambda t: (t[part] / max(t[whole], 1), f"{t[part]} of {t[whole]}")


def named_f1(t):
    missed = t["known"] - t["right"]
    return f1(
        t["right"], t["wrong"], missed
    ), f"{t['right']} right, {t['wrong']} wrong, {missed} missed"


def detection_f1(t):
    counts = f"{t['hits']} right, {t['false']} false, {t['missed']} missed"
    return f1(t["hits"], t["false"], t["missed"]), counts


def count_error(label):
    def measure(t):
        counted, labelled = t[f"counted {label}"], t[f"labelled {label}"]
        return counted / max(labelled, 1) - 1, f"{counted} for {labelled}"

    return measure


def changed_f1(t):
    value, counts = named_f1(t)
    fates = f"{t['strangers_abstained']} reported and {t['strangers_named']} named"
    return value, f"{counts} ({t['known_abstained']} abstained); by-catch {fates}"


MEASURES = [
    ("greenhouse", "F1 of named insects", named_f1),
    ("greenhouse", "known insects abstained on", share("known_abstained", "known")),
    ("greenhouse", "by-catch reported", share("strangers_abstained", "strangers")),
    ("greenhouse", "by-catch named", share("strangers_named", "strangers")),
    *(
        ("greenhouse", f"count error, {label}", count_error(label))
        for label in ("whitefly", "macrolophus", "nesidiocoris")
    ),
    *((f"greenhouse, {change}", "F1 of named insects", changed_f1) for change in CHANGES),
    *((f"field, {c}", "detection F1", detection_f1) for c in CHANGES if "card" not in c),
    ("field", "detection F1 at IoU 0.5", detection_f1),
    ("field", "insects named", share("strangers_named", "strangers")),
    *(
        measure
        for blend in ("opaque", "poisson")
        for measure in (
            (f"greenhouse on field, {blend}", "named right", share("right", "known")),
            (f"greenhouse on field, {blend}", "refused", share("known_abstained", "known")),
            (f"field on greenhouse, {blend}", "refused", share("strangers_abstained", "strangers")),
            (f"field on greenhouse, {blend}", "named", share("strangers_named", "strangers")),
        )
    ),
    *(
        (f"{trial}, {change}", "change in counts", share("moved", "found"))
        for trial in ("greenhouse", "field")
        for change in ("half size", "turned")
    ),
]


def score(runs, folds):
    tallies = tally_folds(runs, folds)
    (runs / "tallies.json").write_text(json.dumps(tallies, indent=1))
    rng = np.random.default_rng(0)
    print("| Trial | Measure | Result | 95% interval | Counts |\n|---|---|---|---|---|")
    for trial, name, measure in MEASURES:
        groups = list(tallies[trial].values())
        value, counts = measure(sum(groups, Tally()))
        # Insects on one card are not independent, so whole cards or cameras are resampled.
        draws = rng.integers(len(groups), size=(RESAMPLES, len(groups)))
        values = [measure(sum((groups[i] for i in draw), Tally()))[0] for draw in draws]
        low, high = np.quantile(values, [0.025, 0.975])
        print(f"| {trial} | {name} | {value:.3f} | {low:.3f} to {high:.3f} | {counts} |")
    for camera, tally in sorted(tallies["field"].items()):
        print("| camera {} | detection F1 | {:.3f} | | {} |".format(camera, *detection_f1(tally)))
    for frame, tally in tallies["no-insects"].items():
        print(f"| {frame} | false detections | {tally['false']} | | {tally['wrong']} named |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["train", "score"])
    parser.add_argument("runs", type=Path)
    parser.add_argument("folds", nargs="*")
    args = parser.parse_args()
    if args.step == "train":
        train(args.runs, args.folds)
    else:
        score(args.runs, args.folds)
