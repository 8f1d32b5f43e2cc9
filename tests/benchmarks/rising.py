"""Measure how often simulated Poisson catches are called rising.

python tests/benchmarks/rising.py
"""

import numpy as np

from trapline_fleet.views.rising import Span, rise_of

TRIALS = 4000
A_WEEK = (3, 10, 30, 100, 1000)
# Each day's rate as a multiple of the first, and on how many of the last days the test is made.
COURSES = {
    "steady, on any day of a week": ([1] * 35, 7),
    "tripled three days ago": ([1] * 28 + [3] * 3, 1),
    "tripled a week ago": ([1] * 28 + [3] * 7, 1),
    "up by half each week, for three weeks": (np.repeat([1, 1.5, 1.5**2, 1.5**3], 7), 1),
}


def share_rising(rates, looks, draws):
    flagged = 0
    for catches in draws.poisson(rates, (TRIALS, len(rates))).tolist():
        days = [Span(caught, 1) for caught in catches]
        flagged += any(rise_of(days[: len(days) - back], 2) for back in range(looks))
    return flagged / TRIALS


if __name__ == "__main__":
    draws = np.random.default_rng(2026)
    print(f"{'Insects a week at first':<40}", *(f"{number:>7}" for number in A_WEEK))
    for name, (course, looks) in COURSES.items():
        shares = (share_rising(np.multiply(course, n / 7), looks, draws) for n in A_WEEK)
        print(f"{name:<40}", *(f"{share:>7.1%}" for share in shares))
