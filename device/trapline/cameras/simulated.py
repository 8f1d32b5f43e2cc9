"""A simulated sticky card, with drawn insects whose kinds and places are known."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

import cv2
import numpy as np

from trapline import clock
from trapline.arrays import Pixels
from trapline.cameras import Frame
from trapline.cameras.drawing import draw_insect, stick

PX_PER_MM = 18
_YELLOW = (12, 212, 238)
# Wider than any drawn insect, so that none touch.
_CELL_PX = 8 * PX_PER_MM


@dataclass(frozen=True)
class SimulatedCard:
    pixels: Pixels
    # Each insect's kind and centre.
    insects: list[tuple[str, float, float]]


def draw_card(
    numbers: Mapping[str, int], seed: int = 0, size: tuple[int, int] = (2592, 1728)
) -> SimulatedCard:
    rng = np.random.default_rng(seed)
    width, height = size
    light = rng.uniform(0.93, 1, (3, 4, 1)) * _YELLOW
    pixels = cv2.resize(light.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
    # The top row stays free for the annotated picture's legend.
    cells = [
        (x, y)
        for x in range(0, width - _CELL_PX, _CELL_PX)
        for y in range(_CELL_PX // 2, height - _CELL_PX, _CELL_PX)
    ]
    kinds = [kind for kind, number in numbers.items() for _ in range(number)]
    insects = []
    for kind, cell in zip(kinds, rng.choice(cells, len(kinds), replace=False), strict=True):
        sprite = draw_insect(kind, PX_PER_MM, rng)
        left, top = (cell + rng.integers(0, max(1, _CELL_PX - len(sprite)), 2)).tolist()
        stick(pixels, sprite, left, top)
        insects.append((kind, left + len(sprite) / 2, top + len(sprite) / 2))
    grain = rng.integers(0, 5, (height, width, 1), np.uint8).repeat(3, axis=2)
    return SimulatedCard(cv2.subtract(pixels, grain), insects)


class SimulatedCamera:
    """Photographs a card, and then again after its light has failed."""

    def __init__(self, card: SimulatedCard) -> None:
        now = clock.now()
        self._frames = [
            _frame("simulated card", card.pixels, now - timedelta(minutes=10)),
            _frame("simulated card, lamp off", card.pixels // 32, now),
        ]

    def poll(self) -> list[Frame]:
        frames, self._frames = self._frames, []
        return frames


def _frame(name: str, pixels: Pixels, time: datetime) -> Frame:
    digest = hashlib.sha256(pixels.data).hexdigest()
    return Frame(name, time, version=digest, digest=lambda: digest, read=lambda: pixels)
