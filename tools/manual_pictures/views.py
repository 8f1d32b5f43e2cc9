"""Draw the manual's pictures of a good view and of four that cannot be counted.

    python tools/manual_pictures/views.py

Each is a simulated card before a Raspberry Pi Camera Module 3. The starter judges it first, so
that no picture shows a fault that the trap would call something else.
"""

import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from trapline import Counter
from trapline.arrays import Pixels
from trapline.simulator import weather
from trapline.simulator.card import PX_PER_MM, SimulatedCard, draw_card
from trapline.simulator.scenery import hung, leaves, printed
from trapline.vision.photo import encode_jpeg
from trapline.vision.scale import resize

PICTURES = Path(__file__).parents[2] / "docs/pictures"
SENSOR_PX, FIELD_OF_VIEW_DEGREES = (4608, 2592), 66
CARD_MM = (250, 100)
INSECTS = {"whitefly": 70, "macrolophus": 12, "nesidiocoris": 6, "fly": 6}
# Each quality has its distance in millimetres, and what happens to the photo.
VIEWS: dict[str, tuple[int, weather.Effect | None]] = {
    "ok": (230, None),
    "too_far": (900, None),
    "blurred": (230, weather.blurred),
    "fogged": (230, weather.fog),
    "dark": (230, weather.dark),
}
_SHOWN_PX, _INSET_PX, _INSET_MM = (400, 225), 104, 14


def main() -> None:
    card = draw_card(INSECTS, size=(CARD_MM[0] * PX_PER_MM, CARD_MM[1] * PX_PER_MM))
    card, counter = replace(card, bare=printed(card.bare)), Counter()
    for quality, (distance_mm, effect) in VIEWS.items():
        photo, close_up = _photograph(card, distance_mm)
        if effect:
            photo = effect(photo, np.random.default_rng(1))
        if (judged := counter.count(photo).quality) != quality:
            raise SystemExit(f"the picture for {quality} is judged {judged}")
        shown = _with_inset(photo, photo[close_up])
        (PICTURES / f"view-{quality.replace('_', '-')}.jpg").write_bytes(encode_jpeg(shown, 80))


def _photograph(card: SimulatedCard, distance_mm: int) -> tuple[Pixels, tuple[slice, ...]]:
    """Return the photo, and the part of it that shows two neighbouring insects."""
    view_mm = 2 * distance_mm * math.tan(math.radians(FIELD_OF_VIEW_DEGREES / 2))
    px_per_mm = SENSOR_PX[0] / view_mm
    size = np.multiply(CARD_MM, px_per_mm).astype(int)
    corner = (SENSOR_PX - size) // 2
    view = np.eye(3)
    view[:2, 2] = corner
    plants = leaves(SENSOR_PX, 0, np.random.default_rng(0))
    photo = hung(resize(card.pixels, *size.tolist()), view, plants)
    middle = corner + _between_neighbours(card) * px_per_mm / PX_PER_MM
    reach = _INSET_MM * px_per_mm / 2
    return photo, tuple(slice(round(at - reach), round(at + reach)) for at in middle[::-1])


def _between_neighbours(card: SimulatedCard) -> np.ndarray:
    """Return the point between a whitefly and a larger insect that lie closest together."""
    small, large = (
        [np.array([one.x, one.y]) for one in card.insects if one.kind == kind]
        for kind in ("whitefly", "fly")
    )
    pairs = ((one, other) for one in small for other in large)
    return np.mean(min(pairs, key=lambda pair: math.dist(*pair)), axis=0)


def _with_inset(photo: Pixels, close_up: Pixels) -> Pixels:
    shown = resize(photo, *_SHOWN_PX)
    inset = cv2.resize(close_up, (_INSET_PX, _INSET_PX), interpolation=cv2.INTER_AREA)
    inset = cv2.copyMakeBorder(inset, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    shown[-len(inset) :, -len(inset) :] = inset
    return shown


if __name__ == "__main__":
    main()
