"""Compare the trap's quick vote with 100 passes, on insects that each fold's model never saw.

python tests/benchmarks/vote.py runs/folds
"""

import sys
from collections import Counter as Tally
from pathlib import Path

import numpy as np
from folds import FOLDS, SETS

from trapline import Counter
from trapline.labels.folder import read_folders
from trapline.runners.onnx_runtime import OnnxRunner
from trapline.vision.classify import decide
from trapline.vision.crop import crop
from trapline.vision.photo import read_photo
from trapline.vision.vote import turned_energies
from trapline_training.classifier.protocol import full_vote
from trapline_training.data.split import matching
from trapline_training.evaluation.torch_passes import torch_sampler
from trapline_training.record import load_classifier, read_record

PROTOCOLS = [("trap", "head"), ("paper", "head"), ("paper", "everywhere")]


def compare(run, photos, tally):
    recipe, counter = read_record(run).recipe, Counter(run / "bundle")
    network = load_classifier(run, recipe)
    manifest, runner = counter.manifest, OnnxRunner(run / "bundle/classifier.onnx")
    spec = manifest.classifier
    quick, crops = [], []
    for photo in matching(photos, recipe.leave_out):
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
    totals, labelled = Tally(), read_folders(SETS)
    for fold in FOLDS:
        compare(Path(sys.argv[1], fold), labelled, totals)
    print("| Views | Dropout | Same decision | Of those the gate passes | Named by the 100 |")
    for views, dropout in PROTOCOLS:
        cells = [
            f"{totals[(views, dropout), key]} of {totals[key]}" for key in ("insects", "passed")
        ]
        print(
            "|", " | ".join([views, dropout, *cells]), "|", totals[(views, dropout), "named"], "|"
        )
