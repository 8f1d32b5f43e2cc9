"""A seeded time-lapse of cards, with the truth about every frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.simulator import weather
from trapline.simulator.card import SimulatedCard
from trapline.simulator.fate import Fate, eventful

INTERVAL = timedelta(minutes=20)
# Effect to the odds that a spell of it starts in a frame, and its most frames.
_SPELLS: dict[weather.Effect, tuple[float, int]] = {
    weather.dew: (0.015, 10),
    weather.shadow: (0.08, 6),
    weather.glare: (0.04, 5),
    weather.midge: (0.03, 1),
    weather.hand: (0.03, 2),
    weather.sun: (0.25, 8),
    weather.blocked: (0.01, 2),
    weather.blurred: (0.01, 2),
    weather.overexposed: (0.01, 2),
    weather.dark: (0.01, 6),
}
_BLIND = (weather.blocked, weather.blurred, weather.overexposed, weather.dark)
_NUDGE_ODDS, _FROZEN_ODDS = 0.03, 0.01
# Of the frame's longer side.
_MAX_NUDGE = 0.015
# A card's last frames bring nothing new, so that a trap has time to make up its mind.
_QUIET_FRAMES = 3


@dataclass(frozen=True)
class Truth:
    """An insect on the card. Its number is its own for the card's life."""

    number: int
    kind: str
    length_px: float
    # In the frame's pixels.
    x: float
    y: float


@dataclass(frozen=True, eq=False)
class Shot:
    time: datetime
    pixels: Pixels
    card: int
    insects: list[Truth]
    # Such as "shadow", "nudge" or "frozen".
    events: list[str]


def timelapse(
    cards: Sequence[SimulatedCard],
    frames: int,
    start: datetime,
    seed: int = 0,
    already_there: float = 0.15,
    disturbed: bool = True,
    restless: bool = True,
) -> Iterator[Shot]:
    """Hang each card for an equal share of the frames.

    `already_there` is the share of a card's insects that are on its first frame. `restless`
    insects struggle, escape and decay in a disturbed time-lapse.
    """
    for number, (card, share) in enumerate(
        zip(cards, np.array_split(np.arange(frames), len(cards)), strict=True)
    ):
        rng = np.random.default_rng([seed, number])
        life = _life(card, len(share), already_there, disturbed, restless, rng)
        for frame, (pixels, insects, events) in zip(share.tolist(), life, strict=True):
            yield Shot(start + frame * INTERVAL, pixels, number, insects, events)


def _life(
    card: SimulatedCard,
    frames: int,
    already_there: float,
    disturbed: bool,
    restless: bool,
    rng: np.random.Generator,
) -> Iterator[tuple[Pixels, list[Truth], list[str]]]:
    height, width = card.bare.shape[:2]
    margin = round(2 * _MAX_NUDGE * max(width, height))
    ground = cv2.copyMakeBorder(card.bare, margin, margin, margin, margin, cv2.BORDER_REFLECT)
    grain = rng.integers(0, 4, (height + 64, width + 64, 3), np.uint8)
    landings = rng.integers(1, max(2, frames - _QUIET_FRAMES), len(card.insects))
    landings[rng.permutation(len(landings))[: round(already_there * len(landings))]] = 0
    fates = [Fate(piece, int(lands)) for piece, lands in zip(card.insects, landings, strict=True)]
    if disturbed and restless:
        fates = [eventful(fate, frames, rng) for fate in fates]
    turn_frame = int(rng.integers(frames // 3, frames + 1)) if disturbed else frames
    spells: dict[weather.Effect, tuple[int, int]] = {}
    nudge, pixels = np.zeros(3), card.bare

    for frame in range(frames):
        events = []
        # A card is hung in plain view.
        troubled = disturbed and frame > 0
        if troubled and rng.random() < _NUDGE_ODDS:
            nudge = rng.uniform(-1, 1, 3) * _MAX_NUDGE
            events.append("nudge")
        if frame == turn_frame:
            events.append("turned")
        view = _view(nudge, frame >= turn_frame, (width, height))
        on_card = {n: piece for n, fate in enumerate(fates) if (piece := fate.at(frame))}
        truth = [
            Truth(number, piece.kind, piece.length_px, *(view @ (piece.x, piece.y, 1)).tolist())
            for number, piece in on_card.items()
        ]
        if troubled and rng.random() < _FROZEN_ODDS:
            yield pixels, truth, [*events, "frozen"]
            continue

        scene = ground.copy()
        for number, piece in on_card.items():
            if fates[number].vanishes != frame:
                piece.stick_on(scene, margin)
        view[:, 2] -= view[:, :2] @ (margin, margin)
        pixels = cv2.warpAffine(scene, view, (width, height))
        for effect, (odds, longest) in _SPELLS.items():
            ends, look = spells.get(effect, (0, 0))
            lasts = effect not in _BLIND or frame < frames - _QUIET_FRAMES
            if troubled and frame >= ends and rng.random() < odds:
                spells[effect] = ends, look = rng.integers(
                    (frame + 1, 0), (frame + longest + 1, 2**31)
                ).tolist()
            if frame < ends and lasts:
                pixels = effect(pixels, np.random.default_rng(look))
                events.append(effect.__name__)
        left, top = rng.integers(64, size=2)
        pixels = cv2.subtract(pixels, grain[top : top + height, left : left + width])
        yield pixels, truth, events


def _view(nudge: Floats, turned: bool, size: tuple[int, int]) -> Floats:
    """The affine map from the card to the frame."""
    middle = (size[0] / 2, size[1] / 2)
    view = cv2.getRotationMatrix2D(middle, np.degrees(nudge[2]) + 180 * turned, 1)
    view[:, 2] += nudge[:2] * max(size)
    return view
