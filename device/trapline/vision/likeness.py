"""Put look-alikes together, by their learned features and their size."""

import numpy as np

from trapline.arrays import Floats, Indices

# The directions in which the insects at hand differ most. More of them group no better.
_DIRECTIONS = 16
# Features are taken from crops of one size, so they do not tell a thrips from a fly by length.
_SIZE_WEIGHT = 0.3
# Insects of a kind mostly lie within this of their group's middle.
_ALIKE = 0.6


def group_alike(features: Floats, lengths: Floats, max_size: int) -> list[Indices]:
    """Return groups of rows. The largest come first, each led by its most typical."""
    offsets = features - features.mean(axis=0)
    looks = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -_DIRECTIONS:]
    return split_until_tight(np.column_stack([looks, _SIZE_WEIGHT * np.log(lengths)]), max_size)


def split_until_tight(traits: Floats, max_size: int, reach: float = _ALIKE) -> list[Indices]:
    """Cut each group in two until it is small, and all of it lies within reach of its middle."""
    groups, waiting = [], [np.arange(len(traits))] if len(traits) else []
    while waiting:
        rows = waiting.pop()
        offsets = traits[rows] - traits[rows].mean(axis=0)
        distances = np.linalg.norm(offsets, axis=1)
        if distances.max() <= reach:
            groups.append(rows[distances.argsort(kind="stable")])
            continue
        along = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
        order = along.argsort()
        # The cut that leaves the least spread on its two sides.
        before = np.arange(1, len(rows))
        cut = 1 + (along[order].cumsum()[:-1] ** 2 / (before * before[::-1])).argmax()
        waiting += [np.sort(rows[order[:cut]]), np.sort(rows[order[cut:]])]
    groups.sort(key=len, reverse=True)
    return [rows[start:][:max_size] for rows in groups for start in range(0, len(rows), max_size)]
