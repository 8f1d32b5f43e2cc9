"""Insects drawn from ellipses and lines, for the simulated card."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from trapline.arrays import Pixels

_CANVAS_PX = 192
Colour = tuple[int, int, int]


class _Pen:
    """Draws on a transparent square; the insect lies along x, head first, from 0.5 to -0.5."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.canvas = np.zeros((_CANVAS_PX, _CANVAS_PX, 4), np.uint8)
        self._tint = rng.normal(0, 5, 3)
        angle = rng.uniform(0, 2 * np.pi)
        self._turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])

    def _place(self, points: Pixels) -> Pixels:
        return np.round((points @ self._turn + 1) * _CANVAS_PX / 2).astype(np.int32)

    def _ink(self, colour: Colour, opacity: float) -> list[float]:
        return [*(np.clip(colour + self._tint, 0, 255) * opacity), 255 * opacity]

    def oval(
        self,
        centre: tuple[float, float],
        radii: tuple[float, float],
        colour: Colour,
        slant: float = 0,
        opacity: float = 1,
    ) -> None:
        around = np.linspace(0, 2 * np.pi, 24)
        rim = (radii[0] * np.cos(around) + 1j * radii[1] * np.sin(around)) * np.exp(1j * slant)
        points = np.column_stack([rim.real, rim.imag]) + centre
        cv2.fillPoly(self.canvas, [self._place(points)], self._ink(colour, opacity))

    def limbs(self, joints: Sequence[tuple[float, float]], colour: Colour, width: int = 2) -> None:
        """Draw a limb and its mirror image, each bent a little differently."""
        for side in (-1, 1):
            points = np.array(joints) * (1, side)
            points[1:] += self.rng.normal(0, 0.04, points[1:].shape)
            cv2.polylines(self.canvas, [self._place(points)], False, self._ink(colour, 0.9), width)

    def legs(self, colour: Colour, width: int = 2) -> None:
        for root, knee, foot in ((0.25, 0.35, 0.45), (0.15, 0.08, -0.02), (0.05, -0.15, -0.4)):
            self.limbs([(root, 0.05), (knee, 0.26), (foot, 0.4)], colour, width)


def _whitefly(pen: _Pen) -> None:
    spread = pen.rng.uniform(0.1, 0.35)
    pen.oval((0.25, 0), (0.26, 0.13), (130, 205, 235))
    for side in (-1, 1):
        pen.oval((-0.08, side * spread / 2), (0.43, 0.17), (205, 238, 245), -side * spread)
    pen.oval((0, 0), (0.3, 0.025), (160, 215, 232))


def _macrolophus(pen: _Pen) -> None:
    pen.legs((95, 205, 220))
    pen.limbs([(0.48, 0.02), (0.62, 0.14), (0.7, 0.32)], (80, 185, 200))
    pen.oval((-0.1, 0), (0.41, 0.125), (85, 180, 170))
    pen.oval((-0.33, 0), (0.17, 0.09), (105, 180, 190))
    pen.oval((0.12, 0), (0.22, 0.09), (50, 170, 135))
    pen.oval((0.41, 0), (0.09, 0.06), (55, 175, 160))
    for side in (-1, 1):
        pen.oval((0.42, side * 0.055), (0.022, 0.018), (30, 50, 90))
        pen.oval((-0.3, side * 0.06), (0.02, 0.012), (50, 100, 115))


def _nesidiocoris(pen: _Pen) -> None:
    pen.legs((45, 135, 160))
    pen.limbs([(0.48, 0.02), (0.6, 0.14), (0.66, 0.3)], (30, 70, 90))
    pen.oval((-0.1, 0), (0.41, 0.135), (110, 170, 185))
    pen.oval((0.25, 0), (0.12, 0.1), (70, 140, 140))
    pen.oval((0.42, 0), (0.08, 0.065), (70, 130, 150))
    pen.oval((0.35, 0), (0.018, 0.07), (20, 35, 45))
    pen.oval((0, 0), (0.2, 0.022), (35, 65, 85))
    for side in (-1, 1):
        for x in (0.44, -0.16, -0.33):
            pen.oval((x, side * 0.075), (0.04, 0.026), (25, 45, 65))


def _fly(pen: _Pen) -> None:
    spread = pen.rng.uniform(0.3, 1.0)
    pen.legs((20, 35, 45), width=3)
    for side in (-1, 1):
        wing = (0.12 - 0.33 * np.cos(spread), side * (0.05 + 0.33 * np.sin(spread)))
        pen.oval(wing, (0.34, 0.12), (95, 115, 125), -side * spread, opacity=0.65)
    pen.oval((-0.18, 0), (0.3, 0.15), (22, 35, 45))
    pen.oval((0.17, 0), (0.18, 0.15), (18, 24, 28))
    pen.oval((0.4, 0), (0.1, 0.12), (20, 28, 60))


# Kind to how it is drawn, and its body length in millimetres.
KINDS: dict[str, tuple[Callable[[_Pen], None], float]] = {
    "whitefly": (_whitefly, 1.3),
    "macrolophus": (_macrolophus, 3.3),
    "nesidiocoris": (_nesidiocoris, 3.4),
    "fly": (_fly, 3.6),
}


def draw_insect(kind: str, px_per_mm: float, rng: np.random.Generator) -> Pixels:
    """Return a square BGRA sprite, colours premultiplied, twice the insect's length across."""
    draw, length_mm = KINDS[kind]
    pen = _Pen(rng)
    draw(pen)
    side = max(4, round(2 * length_mm * px_per_mm * rng.uniform(0.88, 1.12)))
    sprite = cv2.resize(pen.canvas, (side, side), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(sprite, (0, 0), 0.7)


def stick(card: Pixels, sprite: Pixels, left: int, top: int) -> None:
    """Lay a sprite on a card, in place. What hangs over the edge is cut off."""
    sprite = sprite[max(0, -top) :, max(0, -left) :]
    under = card[max(0, top) :, max(0, left) :][: sprite.shape[0], : sprite.shape[1]]
    sprite = sprite[: under.shape[0], : under.shape[1]]
    under[:] = (sprite[..., :3] + under * (1 - sprite[..., 3:] / 255)).clip(0, 255)
