"""What becomes of one insect: when it lands, and whether it walks, escapes or decays."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from trapline.arrays import Floats
from trapline.simulator.card import Piece

NEVER = 10**9
_STRUGGLE_ODDS, _ESCAPE_ODDS, _DECAY_ODDS, _VANISH_ODDS = 0.15, 0.04, 0.08, 0.1
_WALK_ODDS = 0.03
_DECAY_FRAMES = 60
_BROWN = np.array([40, 95, 130], np.float32) / 255


@dataclass(frozen=True)
class Fate:
    """Times are numbers of the card's frames."""

    piece: Piece
    lands: int = 0
    struggles: int = NEVER
    struggled: Piece | None = None
    escapes: int = NEVER
    decays: int = NEVER
    # Left out of this one frame, so that no detector can find it.
    vanishes: int = NEVER
    # Where it is in its first frames, before it sticks.
    walk: tuple[Piece, ...] = ()

    def at(self, frame: int) -> Piece | None:
        """The insect as it is on the card then, if it is."""
        if not self.lands <= frame < self.escapes:
            return None
        if frame - self.lands < len(self.walk):
            return self.walk[frame - self.lands]
        piece = self.struggled if self.struggled and frame >= self.struggles else self.piece
        if frame <= self.decays:
            return piece
        gone = min(1, (frame - self.decays) / _DECAY_FRAMES)
        sprite = piece.sprite.astype(np.float32)
        # Only the insect browns, and not the rim of card that a real one is cut out with.
        body: Floats = np.zeros(sprite.shape[:2], np.float32)
        cv2.circle(body, (len(body) // 2,) * 2, round(piece.length_px / 4), (0.5 * gone,), -1)
        body = cv2.GaussianBlur(body, (0, 0), piece.length_px / 8)[..., None]
        sprite[..., :3] += (sprite[..., 3:] * _BROWN - sprite[..., :3]) * body
        return replace(piece, sprite=(sprite * (1 - 0.85 * gone)).astype(np.uint8))


def eventful(fate: Fate, frames: int, rng: np.random.Generator) -> Fate:
    """Give an insect a share of the things that happen to stuck insects."""

    def sometime(odds: float, wait: int) -> int:
        first = fate.lands + wait
        return int(rng.integers(first, max(frames, first + 1))) if rng.random() < odds else NEVER

    piece = fate.piece
    away = piece.length_px * rng.uniform(0.3, 2) * np.exp(2j * np.pi * rng.random())
    struggled = _moved(piece, away, rng.uniform(-90, 90))
    return replace(
        fate,
        struggles=fate.lands + int(rng.integers(1, 8)) if rng.random() < _STRUGGLE_ODDS else NEVER,
        struggled=struggled,
        escapes=sometime(_ESCAPE_ODDS, wait=8),
        decays=sometime(_DECAY_ODDS, wait=12),
        vanishes=sometime(_VANISH_ODDS, wait=4),
    )


def sometimes_walking(fate: Fate, rng: np.random.Generator) -> Fate:
    """Let a few insects walk to the place where they stick."""
    if rng.random() >= _WALK_ODDS:
        return fate
    return replace(fate, walk=_walk(fate.piece, int(rng.integers(2, 7)), rng), struggled=None)


def passer(piece: Piece, lands: int, rng: np.random.Generator) -> Fate:
    """Return the fate of an insect that walks on the card for a frame or a few, and flies off."""
    walk = _walk(piece, int(rng.integers(1, 4)), rng)
    return Fate(piece, lands, escapes=lands + len(walk), walk=walk)


def _walk(piece: Piece, frames: int, rng: np.random.Generator) -> tuple[Piece, ...]:
    """Return the places on a winding path to a piece's own, up to six lengths apart."""
    headings = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.5, frames).cumsum()
    steps = piece.length_px * rng.uniform(1, 6, frames) * np.exp(1j * headings)
    turns = np.degrees(headings - headings[0])
    return tuple(_moved(piece, *one) for one in zip(steps.cumsum(), turns, strict=True))[::-1]


def _moved(piece: Piece, away: complex, degrees: float) -> Piece:
    side = len(piece.sprite)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), degrees, 1)
    sprite = cv2.warpAffine(piece.sprite, turn, (side, side))
    return replace(piece, x=piece.x + away.real, y=piece.y + away.imag, sprite=sprite)
