"""Time learning from 500 examples, and what 20 taught species add to counting a card.

python tests/benchmarks/teaching_speed.py

The species are groups of real look-alikes: only their number matters to the time.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from folds import DATA
from scipy.cluster.vq import kmeans2

from trapline import Counter
from trapline.labels.teaching import gather_examples
from trapline.vision.model import Model
from trapline.vision.teaching.bundles import write_taught_bundle
from trapline.vision.teaching.features import describe_pictures, strangers
from trapline.vision.teaching.learner import learn

EXAMPLES, UNNAMED, REPEATS = 500, 1500, 5


def seconds(job, *arguments):
    """Return the wall time and the CPU time."""
    before = time.perf_counter(), time.process_time()
    job(*arguments)
    return np.subtract((time.perf_counter(), time.process_time()), before)


def as_species(examples, number):
    features = describe_pictures([one.picture for one in examples])
    kinds = kmeans2(features, features[:: len(features) // number][:number])[1]
    return [
        replace(one, label=f"kind {kind}", unboxed=False)
        for one, kind in zip(examples, kinds, strict=True)
    ]


if __name__ == "__main__":
    folders = [DATA / "greenhouse", DATA / "greenhouse-more"]
    found = gather_examples(folders, Model()).examples[:EXAMPLES]
    wall, cpu = seconds(describe_pictures, [one.picture for one in found])
    print(f"Features of {len(found)} pictures: {wall:.2f} s, {cpu:.2f} s of CPU")
    for species in (3, 20):
        examples = as_species(found, species)
        wall, cpu = seconds(learn, examples, strangers()[:UNNAMED])
        print(f"Learning {species} species from them: {wall:.2f} s, {cpu:.2f} s of CPU")

    with tempfile.TemporaryDirectory() as folder:
        write_taught_bundle(None, examples, learn(examples), Path(folder))
        counters = Counter(), Counter(folder)
    photos = sorted((DATA / "greenhouse/images").iterdir())[:4]
    times = [
        [[seconds(counter.count, photo) for counter in counters] for _ in range(REPEATS)]
        for photo in photos
    ]
    plain, taught = np.median(times, axis=1).mean(axis=0)
    for clock, before, after in zip(("wall", "CPU"), plain, taught, strict=True):
        print(f"A card, {clock}: {before:.3f} s, taught {after:.3f} s: {after / before - 1:+.1%}")
