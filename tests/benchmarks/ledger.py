"""Measure the ledger on real cards, each shown to the fold whose model never trained on it.

python tests/benchmarks/ledger.py runs/folds week|quiet|swaps [--seed N]
"""

import argparse
import itertools
import sys
import tempfile
from collections import Counter as Tally
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from folds import FOLDS, SETS

sys.path.append(str(Path(__file__).parents[1]))

from support.replay import START, replay, total
from trapline.labels.folder import read_folders
from trapline.simulator.card import draw_card
from trapline.simulator.timelapse import timelapse
from trapline.vision.boxes import iou
from trapline.vision.model import Model
from trapline.vision.photo import read_photo
from trapline_training.data.labels import Vocabulary
from trapline_training.data.split import matching
from trapline_training.data.take_apart import STRANGER, take_apart
from trapline_training.record import read_record

FRAMES = 500
BLIND = {"dark", "overexposed", "blurred", "blocked", "frozen"}
SAME_CARD = [
    {"0a5bb6f4.2020-07-02_18-59-29", "0a5bb6f4.2020-07-03_05-35-30"},
    {"0a5bb6f4.2020-06-20_20-19-15", "0a5bb6f4.2020-06-20_20-37-59"},
]


@contextmanager
def fresh_trap(model, **settings):
    with tempfile.TemporaryDirectory() as state, replay(Path(state), model, **settings) as trap:
        yield trap


def unseen_cards(runs, dataset):
    """Yield a model and a card, with that card's share of the frames."""
    photos = read_folders([folder for folder in SETS if folder.name == dataset])
    shares = iter(np.array_split(np.arange(FRAMES), len(photos)))
    for fold in FOLDS:
        recipe, model = read_record(runs / fold).recipe, Model(runs / fold / "bundle")
        for photo in photos:
            if any(photo.path.match(pattern) for pattern in recipe.leave_out):
                yield model, take_apart(photo, Vocabulary(recipe)), len(next(shares))


def play(trap, shot, tally):
    if trap.frames % 20 == 19:
        trap.restart()
    counts = trap.take(shot)
    blind = "blind" if BLIND & set(shot.events) else "usable"
    tally.update({f"{blind} frames": 1, f"{blind} frames read as ok": counts.quality == "ok"})
    return counts


def week(runs, seed):
    for dataset in ("greenhouse", "field"):
        tally, species = Tally(), defaultdict(Tally)
        for number, (model, card, frames) in enumerate(unseen_cards(runs, dataset)):
            with fresh_trap(model) as trap, fresh_trap(model, full_scan_every=1) as thorough:
                for shot in timelapse([card], frames, START, 100 * seed + number):
                    play(trap, shot, tally)
                    thorough.take(shot)
                tally.update(compare(trap, thorough))
                tally["insects"] += len(card.insects)
                tally["found"] += len(set(trap.owner.values()) - {None})
                tally["counted twice"] += len(trap.counted_twice())
                tally["swaps invented"] += len(trap.cards()) - 1
                for counted in trap.cards():
                    species["counted"].update({**counted.counts, STRANGER: counted.abstentions})
            with fresh_trap(model) as once:
                species["on one photo"].update(once.show(card.pixels).card_total)
            species["true"].update(piece.kind for piece in card.insects)
        print(
            dataset, dict(tally), {name: dict(each) for name, each in species.items()}, flush=True
        )


def compare(trap, other):
    """Catches are the same if they are of one true insect, or else were first seen in one place."""
    ours, theirs = (Tally(filter(None, one.owner.values())) for one in (trap, other))
    first, second = (
        np.reshape(
            [one.first_seen[key][1] for key, owner in one.owner.items() if not owner], (-1, 4)
        )
        for one in (trap, other)
    )
    same = (ours & theirs).total() + int(
        (iou(first[:, None], second[None]) > 0.3).any(axis=1).sum()
    )
    return {
        "same catches": same,
        "catches of either scan": len(trap.owner) + len(other.owner) - same,
    }


def quiet(runs, seed):
    for dataset, restless in itertools.product(("greenhouse", "field"), (False, True)):
        tally = Tally()
        for number, (model, card, frames) in enumerate(unseen_cards(runs, dataset)):
            with fresh_trap(model) as trap:
                shots = timelapse(
                    [card], frames, START, 100 * seed + number, already_there=1, restless=restless
                )
                shown = [play(trap, shot, tally) for shot in shots]
                usable = [counts for counts in shown if counts.quality == "ok"]
                new = sum(total(counts, "new") for counts in usable)
                tally["catches at first"] += total(usable[0], "card_total")
                tally["new"] += new
                tally["found late"] += len(trap.owner) - total(usable[0], "card_total") - new
                tally["swaps invented"] += len(trap.cards()) - 1
        print(dataset, "restless" if restless else "still", dict(tally), flush=True)


class Remembering(Model):
    """Scans each photo once, however many cards it follows."""

    def __init__(self, folder):
        super().__init__(folder)
        self._answers = {}

    def _once(self, step, pixels, key, *more):
        key = (step.__name__, pixels[::16, ::16].tobytes(), key)
        if key not in self._answers:
            self._answers[key] = step(pixels, *more)
        return self._answers[key]

    def detect(self, scan, size, turn=None):
        return self._once(super().detect, scan, turn, size, turn)

    def examine(self, pixels, boxes):
        return self._once(super().examine, pixels, boxes.tobytes(), boxes)


def swaps(runs, seed):
    """Follow each real card with every other, with itself turned, and with fresh cards."""
    photos, tally = read_folders(SETS), Tally()
    pixels = {photo.path.stem: read_photo(photo.path) for photo in photos}
    for fold in FOLDS:
        recipe, model = read_record(runs / fold).recipe, Remembering(runs / fold / "bundle")
        for photo in matching(photos, recipe.leave_out):
            name, first = photo.path.stem, pixels[photo.path.stem]
            others = [(other, {name, other} not in SAME_CARD, pixels[other]) for other in pixels]
            fresh = draw_card({}, seed, first.shape[1::-1]).pixels
            turned = [("turned", False, np.rot90(first, n).copy()) for n in (1, 2)]
            for other, is_swap, second in itertools.chain(others, [("fresh", True, fresh)], turned):
                if other == name:
                    continue
                with fresh_trap(model, full_scan_every=1) as trap:
                    before, after = trap.show(first), trap.show(second)
                kind = "swaps" if is_swap else "same cards"
                right = after.quality == "ok" and (after.card_id != before.card_id) == is_swap
                tally.update({kind: 1, f"{kind} right": right})
                if not right:
                    print(f"wrong: {name}, then {other}: {after.quality}", flush=True)
    print(dict(tally))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("trial", choices=["week", "quiet", "swaps"])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    globals()[args.trial](args.runs, args.seed)
