"""Put look-alikes together, by size, shape and colour. It works on insects that no model knows."""

import numpy as np

from trapline.arrays import Floats, Indices, Pixels

SIDE_PX = 24
TRAITS = 9
# Traits are scaled so that two insects of a kind mostly lie within this of their group's middle.
_ALIKE = 0.8


def traits_of(crops: Pixels, lengths: Floats) -> Floats:
    """`crops` are SIDE_PX square, with some card around each. `lengths` are shares of the photo."""
    pixels = crops.astype(np.float32)
    rim = np.concatenate([pixels[:, 0], pixels[:, -1], pixels[:, :, 0], pixels[:, :, -1]], axis=1)
    card = np.median(rim, axis=1)[:, None]
    # Against the card, so that the light drops out.
    shade = (pixels.reshape(len(crops), -1, 3) - card) / (card.max(axis=2, keepdims=True) + 1)
    y, x = np.indices((SIDE_PX, SIDE_PX), np.float32).reshape(2, -1) / (SIDE_PX - 1) - 0.5
    ink = np.abs(shade).max(axis=2) * (np.hypot(x, y) < 0.45)
    body = (ink >= 0.4 * ink.max(axis=1, keepdims=True)).astype(np.float32)
    weights = body / body.sum(axis=1, keepdims=True)
    colour = (shade * weights[..., None]).sum(axis=1)
    mottle = np.sqrt(((shade - colour[:, None]) ** 2 * weights[..., None]).sum(axis=1))
    x, y = x - (weights @ x)[:, None], y - (weights @ y)[:, None]
    xx, yy, xy = ((weights * product).sum(axis=1) for product in (x * x, y * y, x * y))
    slenderness = np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-6)
    columns = (2.5 * np.log(lengths), 5 * colour, 3 * mottle, slenderness, 2 * body.mean(axis=1))
    return np.column_stack(columns).astype("<f4")


def group_alike(traits: Floats, max_size: int) -> list[Indices]:
    """Halve each group until it is tight. The largest come first, each led by its most typical."""
    groups, waiting = [], [np.arange(len(traits))] if len(traits) else []
    while waiting:
        rows = waiting.pop()
        offsets = traits[rows] - traits[rows].mean(axis=0)
        distances = np.linalg.norm(offsets, axis=1)
        if distances.max() <= _ALIKE:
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
