"""The energy gate's maths."""

import numpy as np

from trapline.arrays import Floats


def energy(logits: Floats) -> Floats:
    """Score each row; higher means less like any trained class."""
    return -np.logaddexp.reduce(logits, axis=-1)


def shares(logits: Floats) -> Floats:
    """Softmax over each row."""
    return np.exp(logits + energy(logits)[..., None])
