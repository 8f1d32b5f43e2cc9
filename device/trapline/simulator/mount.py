"""How a simulated card hangs before the camera, and what moves it."""

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.simulator.card import Piece
from trapline.simulator.scenery import hung, leaves, swung

_NUDGE_ODDS, _GUST_ODDS, _GUST_FRAMES = 0.03, 0.04, 6
# Of the card's longer side: the largest nudge, and the leaves that show on each side outdoors.
_MAX_NUDGE, _AROUND = 0.015, 0.08
MAX_TWIST_DEGREES, MAX_LEAN_DEGREES = 30, 10


class Mount:
    """Indoors the card fills the frame. Outdoors it hangs on a string before leaves."""

    def __init__(self, bare: Pixels, outdoors: bool, rng: np.random.Generator) -> None:
        self._outdoors, self._rng, self._plants = outdoors, rng, int(rng.integers(2**31))
        self._card_size = width, height = bare.shape[1], bare.shape[0]
        self._around = around = round(outdoors * _AROUND * max(width, height))
        self.size = width + 2 * around, height + 2 * around
        # Indoors, a nudge must show more card.
        self._margin = margin = 0 if outdoors else round(2 * _MAX_NUDGE * max(width, height))
        self._ground = cv2.copyMakeBorder(bare, margin, margin, margin, margin, cv2.BORDER_REFLECT)
        self._nudge, self._degrees, self._gust_frames = np.zeros(3), 0, 0
        self.swing: Floats = np.zeros(2)

    def disturb(self, is_turned: bool, is_calm: bool) -> list[str]:
        """Move the card for the next frame, and return what happened."""
        rng, events = self._rng, []
        if rng.random() < _NUDGE_ODDS:
            self._nudge = rng.uniform(-1, 1, 3) * _MAX_NUDGE
            events.append("nudge")
        if is_turned:
            self._degrees += 180
            events.append("turned")
        self._gust_frames, self.swing = self._gust_frames - 1, np.zeros(2)
        if self._outdoors and self._gust_frames <= 0 and rng.random() < _GUST_ODDS:
            self._gust_frames = int(rng.integers(1, _GUST_FRAMES + 1))
        if self._gust_frames > 0 and not is_calm:
            self.swing = rng.uniform(-1, 1, 2) * (MAX_TWIST_DEGREES, MAX_LEAN_DEGREES)
            events.append("swing")
        return events

    def place_of(self, piece: Piece) -> list[float]:
        """Return where an insect lies in the frame."""
        x, y, depth = self._view() @ (piece.x, piece.y, 1)
        return [float(x / depth), float(y / depth)]

    def photograph(self, insects: list[Piece]) -> Pixels:
        card, view = self._ground.copy(), self._view()
        for piece in insects:
            piece.stick_on(card, self._margin)
        if self._outdoors:
            return hung(card, view, leaves(self.size, self._plants, self._rng))
        view[:, 2] -= view[:, :2] @ (self._margin, self._margin)
        return cv2.warpAffine(card, view[:2], self.size)

    def _view(self) -> Floats:
        """Return the map from the card to the frame."""
        middle = self._card_size[0] / 2, self._card_size[1] / 2
        turn = np.eye(3)
        turn[:2] = cv2.getRotationMatrix2D(middle, np.degrees(self._nudge[2]) + self._degrees, 1)
        view: Floats = swung(self._card_size, *self.swing) @ turn
        view[:2] += np.outer(self._nudge[:2] * max(self._card_size) + self._around, view[2])
        return view
