"""Medians and quantiles of small arrays, for which NumPy's own take several times as long."""

import numpy as np

from trapline.arrays import Floats, Pixels


def quantile(values: Pixels | Floats, share: float) -> Floats:
    """Return what `np.quantile` does along the first axis, for values that hold no NaN."""
    # A stable sort of bytes only counts them.
    ordered = np.sort(values, axis=0, kind="stable" if values.itemsize == 1 else None)
    rank, rest = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(rank)], ordered[int(rank) + (rest > 0)]
    return np.asarray(low + np.float64(rest) * (high - low), float)


def median(values: Pixels | Floats) -> Floats:
    return quantile(values, 0.5)
