"""Compare the trap's quick vote with 100 passes, on insects that the starter never saw.

python tests/benchmarks/vote.py
"""

from collections import Counter as Tally

import numpy as np
from accuracy import unseen_by
from folds import SETS

from trapline import Counter
from trapline.bundle import CLASSIFIER, STARTER
from trapline.labels.folder import read_folders
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.classify import decide
from trapline.vision.crop import crop
from trapline.vision.photo import read_photo
from trapline.vision.vote import turned_energies
from trapline_training.classifier.protocol import full_vote
from trapline_training.evaluation.torch_passes import torch_sampler
from trapline_training.starter import starter_classifier

PROTOCOLS = [("trap", "head"), ("paper", "head"), ("paper", "everywhere")]


def compare(photos, tally):
    counter, network = Counter(), starter_classifier()[0]
    manifest, runner = counter.manifest, OnnxRunner(STARTER / CLASSIFIER)
    spec = manifest.classifier
    quick, crops = [], []
    for photo in unseen_by(counter, photos):
        pixels = read_photo(photo.path)
        for insect in counter.count(pixels).insects:
            quick.append((insect.label, insect.abstention))
            crops.append(crop(pixels, np.array(insect.box), spec.crop_px, spec.crop_margin))
    energies = np.array([turned_energies(runner, one).mean() for one in crops])
    # No vote overrules the gate, so what it refuses needs no passes.
    passed = energies <= spec.energy_threshold
    tally.update(insects=len(crops), passed=int(passed.sum()))
    for protocol in PROTOCOLS:
        votes = np.zeros((len(crops), len(manifest.species)))
        views, dropout = protocol
        votes[passed] = full_vote(torch_sampler(network, dropout), np.stack(crops)[passed], views)
        full = [decide(row, manifest) for row in np.column_stack([votes, energies])]
        same = np.array([a == (b.label, b.abstention) for a, b in zip(quick, full, strict=True)])
        tally[protocol, "insects"] += int(same.sum())
        tally[protocol, "passed"] += int(same[passed].sum())
        tally[protocol, "named"] += sum(insect.label is not None for insect in full)


if __name__ == "__main__":
    compare(read_folders(SETS), totals := Tally())
    print("| Views | Dropout | Same decision | Of those the gate passes | Named by the 100 |")
    for views, dropout in PROTOCOLS:
        cells = [
            f"{totals[(views, dropout), key]} of {totals[key]}" for key in ("insects", "passed")
        ]
        print(
            "|", " | ".join([views, dropout, *cells]), "|", totals[(views, dropout), "named"], "|"
        )
