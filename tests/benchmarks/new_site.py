"""Measure what a new site can expect of the detector, by leaving each whole set out in turn.

python tests/benchmarks/new_site.py RUN [--steps N] [SET...]

The run's detector is trained again from nothing, and calibrated, without any photo of the set. Only
detection is scored, on all of the set: the named insects come from one site, so nothing could learn
them without it. `none` leaves no set out and is scored on the run's test photos, which shows what a
shorter schedule alone costs.
"""

import argparse
import shutil
from pathlib import Path
from unittest.mock import patch

import torch
from accuracy import new_tallies, tally_photos, trial_of
from measures import detection_f1, recall

from trapline import Counter
from trapline.bundle import DETECTOR, STARTER, load_bundle, sha256_of
from trapline.runners.onnx_runtime import OnnxRunner
from trapline_export import calibrate
from trapline_export.graphs import write_graph
from trapline_export.staging import write_manifest
from trapline_training.data.labels import Vocabulary
from trapline_training.data.library import Library
from trapline_training.detector.network import new_detector
from trapline_training.detector.train import train_detector
from trapline_training.record import read_record
from trapline_training.scoring import Tally

SITES = {
    "phone-cards": {"phone-cards"},
    "field": {"field", "no-insects"},
    "greenhouse": {"greenhouse"},
    "none": set(),
}


def bundle_without(site, recipe, parts, folder):
    """Write the starter's bundle with a detector that never saw the site."""
    training, calibration = (
        [photo for photo in photos if trial_of(photo) not in SITES[site]]
        for photos in (parts.training, parts.calibration)
    )
    shutil.copytree(STARTER, folder, dirs_exist_ok=True)
    torch.manual_seed(recipe.seed)
    detector = new_detector(recipe.detector)
    train_detector(detector, Library(training, recipe), recipe, folder, finish_only=False)
    write_graph(detector.eval(), folder / DETECTOR, recipe.detector.tile_px, any_size=True)
    runners = {"detector": OnnxRunner(folder / DETECTOR), "classifier": None}
    with patch.object(calibrate, "turned_energies", return_value=0):
        surveys = [calibrate.survey(photo, runners, recipe) for photo in calibration]
    manifest = load_bundle(STARTER).manifest
    changes = {
        "sha256": sha256_of(folder / DETECTOR),
        "threshold": calibrate.detection_threshold(surveys, Vocabulary(recipe)),
    }
    spec = manifest.detector.model_copy(update=changes)
    write_manifest(manifest.model_copy(update={"detector": spec}), folder)


def shortened(recipe, steps):
    """Return the recipe with so many detector steps, half of them in each stage."""
    settings = recipe.detector.model_copy(update={"steps": steps // 2, "finish_steps": steps // 2})
    return recipe.model_copy(update={"detector": settings})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("sites", nargs="*", default=list(SITES))
    parser.add_argument("--steps", type=int)
    args = parser.parse_intermixed_args()
    record = read_record(args.run)
    recipe = shortened(record.recipe, args.steps) if args.steps else record.recipe
    parts = record.photos()
    print("| Left out | Scored on | F1 | Recall | Counts |\n|---|---|---|---|---|")
    for site in args.sites:
        bundle_without(site, recipe, parts, folder := args.run / f"without-{site}")
        every = parts.training + parts.calibration + parts.test
        photos = [photo for photo in every if trial_of(photo) == site] or parts.test
        tally_photos(Counter(folder), photos, tallies := new_tallies())
        for trial, cards in tallies.items():
            whole = sum(cards.values(), Tally())
            (f1, counts), found = detection_f1(whole), recall(whole)[0]
            print(f"| {site} | {trial} | {f1:.3f} | {found:.3f} | {counts} |", flush=True)
