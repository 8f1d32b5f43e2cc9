"""List the pairs of points that lie near each other, in time that grows only as their number."""

from collections.abc import Iterator

import numpy as np

from trapline.arrays import Floats, Indices, Mask

# So many pairs are listed at a time, which bounds the memory that they take.
_PAIRS_AT_ONCE = 50_000


def close_pairs(
    points: Floats, reaches: Floats, is_free: Mask
) -> Iterator[tuple[Indices, Indices]]:
    """Yield, in order and in batches, each point with at least the later ones within its reach.

    `reaches` has a distance in x and one in y for each. Points that are not free when their batch
    is made are left out, so the caller may strike points off as it goes.
    """
    if len(points) < 2:
        return
    (x, y), (across, down) = (points - points.min(axis=0)).T.astype(float), reaches.T
    # The points are sorted into level bands, so that a point's neighbours lie in a few runs.
    band_height, band_length = max(1.0, float(down.mean()) / 2), x.max() + 1
    keys = y // band_height * band_length + x
    by_key = np.argsort(keys)
    owners, bands = _runs((y - down).clip(0) // band_height, (y + down) // band_height + 1)
    starts, ends = (
        np.searchsorted(keys[by_key], bands * band_length + end.clip(-0.1, x.max() + 0.1)[owners])
        for end in (x - across, x + across)
    )
    batches = np.cumsum(np.bincount(owners, ends - starts))[owners] // _PAIRS_AT_ONCE
    for batch in np.split(np.arange(len(owners)), np.flatnonzero(np.diff(batches)) + 1):
        batch = batch[is_free[owners[batch]]]
        runs, places = _runs(starts[batch], ends[batch])
        earlier, later = owners[batch][runs], by_key[places]
        kept = (later > earlier) & is_free[later]
        yield earlier[kept], later[kept]


def _runs(starts: Floats, ends: Floats) -> tuple[Indices, Indices]:
    """List every whole number from each start up to its end, beside the index of that run."""
    counts = (ends - starts).astype(int)
    runs = np.repeat(np.arange(len(counts)), counts)
    return runs, np.arange(len(runs)) + (starts.astype(int) + counts - counts.cumsum())[runs]
