"""Trapline at its defaults."""

from trapline import Counter


def load(folder):
    counter = Counter(folder)
    return lambda path: [(one.box, 1, one.label) for one in counter.count(path).insects]
