"""The rows of the accuracy table. Each measure turns a tally into a value and its counts."""

import numpy as np
from changes import CHANGES

from trapline_training.scoring import Tally, f1

RESAMPLES = 2000


def share(part, whole):
    return lambda t: (t[part] / max(t[whole], 1), f"{t[part]} of {t[whole]}")


def named_f1(t):
    missed = t["known"] - t["right"]
    return f1(
        t["right"], t["wrong"], missed
    ), f"{t['right']} right, {t['wrong']} wrong, {missed} missed"


def detection_f1(t):
    counts = f"{t['hits']} right, {t['false']} false, {t['missed']} missed"
    return f1(t["hits"], t["false"], t["missed"]), counts


def count_error(label):
    def measure(t):
        counted, labelled = t[f"counted {label}"], t[f"labelled {label}"]
        return counted / max(labelled, 1) - 1, f"{counted} for {labelled}"

    return measure


def changed_f1(t):
    value, counts = named_f1(t)
    fates = f"{t['strangers_abstained']} reported and {t['strangers_named']} named"
    return value, f"{counts} ({t['known_abstained']} abstained); by-catch {fates}"


def recall(t):
    return t["hits"] / max(t["hits"] + t["missed"], 1), f"{t['hits']} of {t['hits'] + t['missed']}"


def correlation(t):
    """Return Pearson's r between the photos' totals and their labels, from the tallied sums."""
    n, x, y = t["photos"], t["x"], t["y"]
    spread = (n * t["xx"] - x * x) * (n * t["yy"] - y * y)
    return (n * t["xy"] - x * y) / max(spread, 1) ** 0.5, f"{x} for {y} on {n} photos"


MEASURES = [
    ("phone-cards", "F1 by centre, unpaired boxes under 24 px ignored", detection_f1),
    ("phone-cards", "r of the totals, by the same rule", correlation),
    ("phone-cards", "boxes off the card", share("off the card", "boxes")),
    ("white-liners", "recall", recall),
    ("greenhouse", "F1 of named insects", named_f1),
    ("greenhouse", "known insects abstained on", share("known_abstained", "known")),
    ("greenhouse", "by-catch reported", share("strangers_abstained", "strangers")),
    ("greenhouse", "by-catch named", share("strangers_named", "strangers")),
    *(
        ("greenhouse", f"count error, {label}", count_error(label))
        for label in ("whitefly", "macrolophus", "nesidiocoris")
    ),
    ("field", "detection F1 at IoU 0.5", detection_f1),
    *(
        (trial, name, share(part, whole))
        for trial in ("phone-cards", "white-liners", "field")
        for name, part, whole in (
            ("boxes named", "named", "boxes"),
            ("photos refused", "refused", "photos"),
        )
    ),
    ("greenhouse, far and tilted", "named, over the same from near", share("far", "near")),
    *((f"greenhouse, {change}", "F1 of named insects", changed_f1) for change in CHANGES),
    *(
        measure
        for blend in ("opaque", "poisson")
        for measure in (
            (f"greenhouse on field, {blend}", "named right", share("right", "known")),
            (f"greenhouse on field, {blend}", "refused", share("known_abstained", "known")),
            (f"field on greenhouse, {blend}", "refused", share("strangers_abstained", "strangers")),
            (f"field on greenhouse, {blend}", "named", share("strangers_named", "strangers")),
        )
    ),
]


def print_table(tallies):
    """Print each measure whose trial was run. `tallies` has one for each trial and card."""
    rng = np.random.default_rng(0)
    print("| Trial | Measure | Result | 95% interval | Counts |\n|---|---|---|---|---|")
    for trial, name, measure in MEASURES:
        if groups := list(tallies.get(trial, {}).values()):
            value, counts = measure(sum(groups, Tally()))
            # Insects on one card are not independent, so whole cards are resampled.
            draws = rng.integers(len(groups), size=(RESAMPLES, len(groups)))
            values = [measure(sum((groups[i] for i in draw), Tally()))[0] for draw in draws]
            low, high = np.quantile(values, [0.025, 0.975])
            print(f"| {trial} | {name} | {value:.3f} | {low:.3f} to {high:.3f} | {counts} |")
