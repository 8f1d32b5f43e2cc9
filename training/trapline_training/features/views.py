"""Show an insect as another photo would: turned, boxed otherwise, blurred, on another card."""

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.vision.scale import resize

# Yellow, white and blue cards, in BGR.
_CARDS = ((15, 205, 230), (225, 225, 225), (200, 170, 140), (205, 120, 40))


def random_view(picture: Pixels, zoom: float, side_px: int, rng: np.random.Generator) -> Pixels:
    """`zoom` is the picture's side over that of the crop which the network gets."""
    # One end of a card is often out of focus.
    if rng.random() < 0.25:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(1, 3))
    source_px = min(len(picture), round(side_px * zoom * rng.uniform(0.5, 1.5)))
    source = resize(picture, source_px, source_px)[:, :: rng.choice([-1, 1])]
    middle = (source_px - 1) / 2
    scale = side_px * zoom / source_px * np.exp(rng.normal(0, 0.1))
    matrix: Floats = cv2.getRotationMatrix2D((middle, middle), rng.uniform(0, 360), scale)
    matrix[:, 2] += (side_px - 1) / 2 - middle + rng.normal(0, 0.03 * side_px, 2)
    view = cv2.warpAffine(source, matrix, (side_px, side_px), borderMode=cv2.BORDER_REFLECT)
    if rng.random() < 0.3:
        view = on_card(view, _CARDS[rng.integers(len(_CARDS))])
    gains = np.exp(rng.normal(-0.1, 0.12) + rng.normal(0, 0.03, 3))
    return cv2.transform(view, np.diag(gains))


def on_card(crop: Pixels, colour: tuple[int, int, int]) -> Pixels:
    """Change the colour of the card, also where it shows through wings."""
    card = np.median(np.concatenate([crop[0], crop[-1], crop[:, 0], crop[:, -1]]), axis=0)
    new = np.array(colour) * card.max() / max(colour)
    # An insect hides the card by being darker in its bright channels, or lighter in its dim one.
    dimmest = card.argmin()
    darker = (crop / (card + 1).astype(np.float32))[..., card > 0.6 * card.max()].min(axis=2)
    lighter = (crop[..., dimmest] - card[dimmest]) / max(card.max() - card[dimmest], 60)
    shows = darker.clip(0, 1) ** 1.5 * (1 - lighter.clip(0, 1))
    return (crop + shows[..., None] * (new - card)).clip(0, 255).astype(np.uint8)
