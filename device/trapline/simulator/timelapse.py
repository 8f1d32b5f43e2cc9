"""A seeded time-lapse of cards, with the truth about every frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import cv2
import numpy as np

from trapline.arrays import Pixels
from trapline.simulator import weather
from trapline.simulator.card import SimulatedCard
from trapline.simulator.fate import Fate, eventful, passer, sometimes_walking
from trapline.simulator.mount import Mount

INTERVAL = timedelta(minutes=20)
# Effect to the odds that a spell of it starts in a frame, and its most frames.
_SPELLS: dict[weather.Effect, tuple[float, int]] = {
    weather.dew: (0.015, 10),
    weather.shadow: (0.08, 6),
    weather.glare: (0.04, 5),
    weather.midge: (0.03, 1),
    weather.hand: (0.03, 2),
    weather.sun: (0.25, 8),
    weather.mist: (0.01, 6),
    weather.fog: (0.005, 8),
    weather.blocked: (0.01, 2),
    weather.blurred: (0.01, 2),
    weather.overexposed: (0.01, 2),
    weather.dark: (0.01, 6),
}
BLIND = (weather.fog, weather.blocked, weather.blurred, weather.overexposed, weather.dark)
_FROZEN_ODDS, _PASSER_ODDS = 0.01, 0.03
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
    outdoors: bool = False,
) -> Iterator[Shot]:
    """Hang each card for an equal share of the frames.

    `already_there` is the share of a card's insects that are on its first frame. `restless`
    insects walk, struggle, escape and decay in a disturbed time-lapse. `outdoors`, a card hangs on
    a string before leaves, and in a disturbed time-lapse there are gusts and passing insects.
    """
    for number, (card, share) in enumerate(
        zip(cards, np.array_split(np.arange(frames), len(cards)), strict=True)
    ):
        rng = np.random.default_rng([seed, number])
        fates = _fates(card, len(share), already_there, disturbed and restless, rng)
        passers = _passers(card, len(share), rng) if disturbed and outdoors else []
        life = _life(Mount(card.bare, outdoors, rng), fates, passers, len(share), disturbed, rng)
        for frame, (pixels, insects, events) in zip(share.tolist(), life, strict=True):
            yield Shot(start + frame * INTERVAL, pixels, number, insects, events)


def _fates(
    card: SimulatedCard, frames: int, already_there: float, restless: bool, rng: np.random.Generator
) -> list[Fate]:
    landings = rng.integers(1, max(2, frames - _QUIET_FRAMES), len(card.insects))
    landings[rng.permutation(len(landings))[: round(already_there * len(landings))]] = 0
    fates = [Fate(piece, int(lands)) for piece, lands in zip(card.insects, landings, strict=True)]
    if not restless:
        return fates
    fates = [sometimes_walking(eventful(fate, frames, rng), rng) for fate in fates]
    # Insects lie on the card, so a walk among them does not stray onto what is around it.
    places = [(one.x, one.y) for one in card.insects]
    return [one if _stays_among(places, one) else replace(one, walk=()) for one in fates]


def _stays_among(places: list[tuple[float, float]], fate: Fate) -> bool:
    steps = np.reshape([(one.x, one.y) for one in fate.walk], (-1, 2))
    return bool(((np.min(places, axis=0) <= steps) & (steps <= np.max(places, axis=0))).all())


def _passers(card: SimulatedCard, frames: int, rng: np.random.Generator) -> list[Fate]:
    starts = [n for n in range(1, frames - 2 * _QUIET_FRAMES) if rng.random() < _PASSER_ODDS]
    insects = card.insects
    return [passer(insects[rng.integers(len(insects))], n, rng) for n in starts if insects]


def _life(
    mount: Mount,
    fates: list[Fate],
    passers: list[Fate],
    frames: int,
    disturbed: bool,
    rng: np.random.Generator,
) -> Iterator[tuple[Pixels, list[Truth], list[str]]]:
    width, height = mount.size
    grain = rng.integers(0, 4, (height + 64, width + 64, 3), np.uint8)
    turn_frame = int(rng.integers(frames // 3, frames + 1)) if disturbed else frames
    spells: dict[weather.Effect, tuple[int, int]] = {}
    pixels = grain

    for frame in range(frames):
        # A card is hung in plain view.
        troubled, is_ending = disturbed and frame > 0, frame >= frames - _QUIET_FRAMES
        events = mount.disturb(frame == turn_frame, is_ending) if troubled else []
        on_card = {n: piece for n, fate in enumerate(fates) if (piece := fate.at(frame))}
        truth = [
            Truth(number, piece.kind, piece.length_px, *mount.place_of(piece))
            for number, piece in on_card.items()
        ]
        if troubled and rng.random() < _FROZEN_ODDS:
            yield pixels, truth, [*events, "frozen"]
            continue

        passing = [piece for fate in passers if (piece := fate.at(frame))]
        events += ["passer"] * bool(passing)
        shown = [piece for number, piece in on_card.items() if fates[number].vanishes != frame]
        pixels = mount.photograph(shown + passing)
        for effect, (odds, longest) in _SPELLS.items():
            ends, look = spells.get(effect, (0, 0))
            if troubled and frame >= ends and rng.random() < odds:
                spells[effect] = ends, look = rng.integers(
                    (frame + 1, 0), (frame + longest + 1, 2**31)
                ).tolist()
            if frame < ends and not (is_ending and effect in BLIND):
                pixels = effect(pixels, np.random.default_rng(look))
                events.append(effect.__name__)
        left, top = rng.integers(64, size=2)
        pixels = cv2.subtract(pixels, grain[top : top + height, left : left + width])
        yield pixels, truth, events
