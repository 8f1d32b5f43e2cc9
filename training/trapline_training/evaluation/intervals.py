"""95% intervals. Insects on one card are not independent, so whole cards are resampled."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from trapline.arrays import Floats

RESAMPLES = 2000
# Resampling fewer cards than this says nothing.
MIN_GROUPS = 5

Figure = dict[str, Any]


def share(part: int, whole: int) -> Figure:
    """Return a share with Wilson's interval, which takes the insects as independent."""
    if not whole:
        return {"value": None, "interval": None, "count": 0, "of": 0}
    interval = binomtest(int(part), int(whole)).proportion_ci(method="wilson")
    return {"value": part / whole, "interval": list(interval), "count": part, "of": whole}


def resampled(groups: Sequence[Sequence[float]], measure: Callable[..., Any]) -> Figure:
    """Apply a measure to the columns' sums, with an interval from resampling the rows (cards)."""
    table: Floats = np.array(groups, float)
    draws = np.random.default_rng(0).multinomial(
        len(table), [1 / len(table)] * len(table), RESAMPLES
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        value, values = measure(*table.sum(axis=0)), measure(*(draws @ table).T)
    if not np.isfinite(value):
        return {"value": None, "interval": None}
    interval = np.quantile(values[np.isfinite(values)], [0.025, 0.975]).tolist()
    # Where no card differs from another, resampling would claim certainty.
    tells = len(table) >= MIN_GROUPS and interval[0] < interval[1]
    return {"value": float(value), "interval": interval if tells else None}
