"""Teach a real ledger as a person would, and measure what it then names and what that costs.

python tests/benchmarks/taught_trap.py [greenhouse] [speed]

`greenhouse` hangs real cards one after another. A simulated person, who goes by the labels, teaches
their three species under new names: a few of each unasked, and then only what Review asks about.
The cards that the starter left out are shown last, and nothing on them is named.
`speed` wants an idle machine.
"""

import random
import sys
import tempfile
import time
from collections import Counter as Tally
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from folds import DATA, RECIPE
from frames import write_frames
from teaching import GREENHOUSE, LEFT_OUT, THREE, f1, score, split

sys.path.append(str(Path(__file__).parents[1]))
from support.asking import ask
from support.replay import replay
from support.teaching import learn
from trapline.labels.folder import read_folder, read_folders
from trapline.labels.photos import boxes_of, match_by_centre
from trapline.review.material import gather
from trapline.review.teaching import most_instructive
from trapline.settings import load_settings
from trapline.store.sought import counted_labels
from trapline.vision.model import Model
from trapline_training.data.labels import Vocabulary
from trapline_training.data.take_apart import take_apart
from trapline_training.recipe import Recipe

AT_ONCE = 6


@contextmanager
def new_trap():
    with tempfile.TemporaryDirectory() as state, replay(Path(state), model) as trap:
        yield trap


def hang(trap, photo):
    """Show a photo as a new card, and return its catches."""
    ask(trap, "new")
    return trap.on_card if trap.show(photo.read()).quality == "ok" else {}


def boxes_in(catches):
    return np.reshape([one.box for one in catches.values()], (-1, 4))


def teach_cards(trap, photos):
    """Return how many names had been given when each species was first counted, and in all."""
    truth, given, needed = {}, Tally(), {}
    for photo in photos:
        catches = hang(trap, photo)
        marks = match_by_centre(boxes_in(catches), boxes_of(photo.marks))
        labels = [*(mark.label for mark in photo.marks), "unsure"]
        truth |= {one: labels[mark] for one, mark in zip(catches, marks, strict=True)}
        for label in THREE:
            learn(trap)
            asked = most_instructive(trap.db, label, AT_ONCE)
            if given[label] < AT_ONCE:
                asked = [one for one in catches if truth[one] == label][:AT_ONCE]
            for one in asked:
                if truth[one] == "unsure":
                    ask(trap, "skip", catches=[one])
                else:
                    ask(trap, "name", catches=[one], label=truth[one])
                    given[truth[one]] += 1
        learn(trap)
        needed = dict.fromkeys(counted_labels(trap.db), given.total()) | needed
    return needed, given.total()


def greenhouse():
    pool, test = split(read_folders(GREENHOUSE), LEFT_OUT)
    for seed in range(3, 6):
        with new_trap() as trap:

            @cache
            def namer(photo, trap=trap):
                catches = hang(trap, photo)
                return boxes_in(catches), np.array([one.label or "" for one in catches.values()])

            needed, given = teach_cards(trap, random.Random(seed).sample(pool, len(pool)))
            raised = [one["condition"] for one in trap.messages("alerts") if one["detail"]]
            print(f"Seed {seed}: {given} names in all")
            for label in THREE:
                tally = score(namer, test, label)
                print(
                    f"  {label}: counted after {needed.get(label)} names, "
                    f"{raised.count(f'species_unreliable:{label}')} lapses; F1 {f1(tally):.2f}, "
                    + ", ".join(f"{number} {kind}" for kind, number in tally.items()),
                    flush=True,
                )


def speed():
    """Time the frames of a real card with and without 20 taught species, and a lesson."""
    (photo,) = (one for one in read_folder(DATA / "greenhouse") if one.group == "1113")
    card = take_apart(photo, Vocabulary(load_settings(Recipe, RECIPE)))
    with tempfile.TemporaryDirectory() as folder, new_trap() as plain, new_trap() as taught:
        write_frames(Path(folder), card, 600)
        first, *others = sorted(Path(folder).iterdir())
        for trap in (plain, taught):
            trap.show(cv2.imread(str(first)))
        ids = list(taught.on_card)[:500]
        for number in range(20):
            ask(taught, "name", catches=ids[number::20], label=f"species {number}")
        learn(taught)
        started = time.process_time()
        lessons = gather(taught.db).learn()
        learned = time.process_time()
        with taught.db.atomic():
            taught.ledger.adopt(lessons)
        print(
            f"Learning 20 species from {len(ids)} examples: {learned - started:.1f} s beside the "
            f"loop, and {time.process_time() - learned:.2f} s in it"
        )
        took = {plain: [], taught: []}
        for path in others:
            for trap, times in took.items():
                started = time.process_time()
                trap.show(cv2.imread(str(path)))
                times.append(time.process_time() - started)
    without, with_them = map(median, took.values())
    print(f"A frame: {without * 1000:.0f} ms, and {with_them / without - 1:+.1%} with 20 species")


if __name__ == "__main__":
    model = Model()
    for name in sys.argv[1:] or ("greenhouse", "speed"):
        {"greenhouse": greenhouse, "speed": speed}[name]()
