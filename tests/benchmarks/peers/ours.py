"""Trapline at its defaults."""

from trapline import Counter


def load(_folder):
    counter = Counter()
    return lambda path: [(one.box, 1, one.label) for one in counter.count(path).insects]
