"""An insect's size, shape and colour as nine numbers, which owe nothing to any network."""

import numpy as np

SIDE_PX = 24


def traits_of(crops, lengths):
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
