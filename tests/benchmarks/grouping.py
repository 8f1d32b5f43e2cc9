"""How well Review's groups keep real insects of one kind together.

TRAPLINE_DATA=... python tests/benchmarks/grouping.py [--tuning]

The settings were chosen on the photos that `--tuning` shows. The others are held out, and the
network of the learned features has not seen them either.
"""

import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import traits
from tabulate import tabulate

from trapline.labels.folder import read_folder
from trapline.review.rounds import GROUP_SIZE
from trapline.vision.boxes import lengths
from trapline.vision.crop import crop
from trapline.vision.likeness import group_alike, split_until_tight
from trapline.vision.teaching.features import describe_pictures, picture_of

SETS = {"greenhouse": ("greenhouse", "greenhouse-more"), "olive": ("olive-crops",)}
HELD_OUT = ("1025", "1026", "1117", "1238", "1276", "h_1", "h_2")
# From the purest groups to the fewest taps, on the tuning photos.
TRAITS_REACHES = (0.8, 1.1, 1.5)


def insects(folders, held_out):
    """Yield each labelled insect's label, length, picture and traits."""
    for folder in folders:
        for photo in read_folder(Path(os.environ["TRAPLINE_DATA"]) / folder):
            if (photo.path.name.partition(".")[0] in HELD_OUT) == held_out:
                pixels = photo.read()
                for mark in (one for one in photo.marks if one.label != "unsure"):
                    side = lengths(mark.box[None])
                    small = crop(pixels, mark.box, traits.SIDE_PX, 1.3)[None]
                    looks = traits.traits_of(small, side / max(pixels.shape))[0]
                    yield mark.label, side[0], picture_of(pixels, mark.box), looks


def measure(groups, labels):
    """Naming a group takes two taps for each kind in it, and one for each odd one out."""
    kinds = [Counter(labels[group]) for group in groups]
    odd = sum(one.total() - max(one.values()) for one in kinds)
    return len(groups), 1 - odd / len(labels), (2 * sum(map(len, kinds)) + odd) / len(labels)


if __name__ == "__main__":
    rows = []
    for name, folders in SETS.items():
        labels, sides, pictures, looks = zip(
            *insects(folders, "--tuning" not in sys.argv), strict=True
        )
        ways = {"learned": group_alike(describe_pictures(pictures), np.array(sides), GROUP_SIZE)}
        for reach in TRAITS_REACHES:
            ways[f"traits, {reach}"] = split_until_tight(np.array(looks), GROUP_SIZE, reach)
        rows += [
            [name, len(labels), way, *measure(groups, np.array(labels))]
            for way, groups in ways.items()
        ]
    header = ["set", "insects", "grouped by", "groups", "of their group's kind", "taps an insect"]
    print(tabulate(rows, header, floatfmt=".3f"))
