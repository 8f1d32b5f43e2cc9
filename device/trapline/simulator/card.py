"""A card in pieces: the bare card, and each insect that may land on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from trapline.arrays import Pixels
from trapline.simulator.drawing import draw_insect, stick

PX_PER_MM = 18
_YELLOW = (12, 212, 238)
# Wider than any drawn insect, so that none touch.
_CELL_PX = 8 * PX_PER_MM


@dataclass(frozen=True, eq=False)
class Piece:
    """An insect, and where its centre lies."""

    kind: str
    x: float
    y: float
    length_px: float
    # Square BGRA, colours premultiplied.
    sprite: Pixels

    def stick_on(self, pixels: Pixels, margin_px: int = 0) -> None:
        offset = margin_px - len(self.sprite) / 2
        stick(pixels, self.sprite, round(self.x + offset), round(self.y + offset))


@dataclass(frozen=True, eq=False)
class SimulatedCard:
    bare: Pixels
    insects: list[Piece]

    @cached_property
    def pixels(self) -> Pixels:
        """With every insect on it."""
        pixels = self.bare.copy()
        for insect in self.insects:
            insect.stick_on(pixels)
        return pixels


def draw_card(
    numbers: Mapping[str, int], seed: int = 0, size: tuple[int, int] = (2592, 1728)
) -> SimulatedCard:
    rng = np.random.default_rng(seed)
    width, height = size
    light = rng.uniform(0.93, 1, (3, 4, 1)) * _YELLOW
    bare = cv2.resize(light.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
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
        x, y = cell + rng.integers(0, max(1, _CELL_PX - len(sprite)), 2) + len(sprite) / 2
        insects.append(Piece(kind, float(x), float(y), len(sprite) / 2, sprite))
    grain = rng.integers(0, 5, (height, width, 1), np.uint8).repeat(3, axis=2)
    return SimulatedCard(cv2.subtract(bare, grain), insects)
