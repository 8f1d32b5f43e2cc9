"""Paste more insects onto a training tile: alone, touching, in swarms or very large."""

import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.vision.boxes import areas, bounds, contains, intersection
from trapline_training.data import augment
from trapline_training.data.cutout import repaint
from trapline_training.data.labels import INSECTS, Kind
from trapline_training.data.library import Library, Specimen
from trapline_training.data.paste import drop_shadow, middle_of, moved, paste, random_placement

_KIND_WEIGHT = {Kind.KNOWN: 1.5, Kind.STRANGER: 1.0, Kind.DEBRIS: 0.3}
_SWARM_ACROSS = 11
# Pale insects are the hardest to tell from glints, so the second stage dwells on the species.
_KNOWN_BOOST = 2.0
# Nearly all unnamed insects in the data are black, and many that traps catch are not.
_REPAINT_ODDS = 0.25


def _is_on_card(tile: Pixels, spot: Floats) -> bool:
    """Nothing is labelled on the dark bench beside it."""
    return bool(tile[int(spot[1]), int(spot[0])].max() >= 70)


class Paster:
    """Each method changes the tile in place, and adds the boxes of the insects that it pasted."""

    def __init__(self, library: Library, tile_px: int, extremes: bool) -> None:
        self._extremes, self._side = extremes, tile_px
        shelves = [*library.shelves(Kind.KNOWN), *library.shelves(Kind.STRANGER)]
        shelves += [*library.shelves(Kind.DEBRIS), library.drawn]
        liftable = [
            [one for one in shelf if one.scale and one.cutout.alpha is not None]
            for shelf in shelves
        ]
        self._shelves = [shelf for shelf in liftable if shelf]
        # Large insects are rare, and the hardest to part in a heap, so they come up more often.
        lengths = [np.array([one.length * one.scale for one in shelf]) for shelf in self._shelves]
        self._specimen_odds = [length / length.sum() for length in lengths]
        weights = np.array([len(s) ** 0.35 * _KIND_WEIGHT[s[0].kind] for s in self._shelves])
        if extremes:
            weights *= [_KNOWN_BOOST if s[0].kind is Kind.KNOWN else 1 for s in self._shelves]
        if library.drawn:
            weights[-1] = (0.14 if extremes else 0.06) * weights.sum()
            self._specimen_odds[-1][:] = 1 / len(self._shelves[-1])
        self._shelf_odds = weights / weights.sum()

    def __call__(
        self, tile: Pixels, boxes: list[Floats], zoom: float, rng: np.random.Generator
    ) -> None:
        if not self._shelves:
            return
        case = rng.random() * (1.4 if self._extremes else 5)
        if case < 0.16:
            self._paste_swarm(tile, boxes, zoom, rng, in_pairs=case < 0.07)
        elif case < 0.26:
            self._paste_giant(tile, boxes, rng)
        elif case < 0.32 and self._extremes:
            self._fill_with_swarm(tile, boxes, rng)
            return
        # A tile that is full of real insects needs no more.
        if rng.random() < (0.75 if len(boxes) < 4 else 0.25):
            for _ in range(rng.integers(2, 8)):
                self._paste_group(tile, boxes, zoom, rng)

    def _paste_group(
        self, tile: Pixels, boxes: list[Floats], zoom: float, rng: np.random.Generator
    ) -> None:
        """Paste one thing, or a few of a kind that touch."""
        number = rng.choice(len(self._shelves), p=self._shelf_odds)
        shelf, odds = self._shelves[number], self._specimen_odds[number]
        spot = rng.uniform(0, self._side, 2)
        if not _is_on_card(tile, spot):
            return
        # Another camera shows a whitefly as large as a fly, or as small as a speck.
        case = rng.random()
        if shelf[0].kind in INSECTS and case < 0.2:
            zoom = augment.log_uniform(rng, 1.3, 3.2 if shelf[0].kind is Kind.KNOWN else 2)
        elif shelf[0].kind is Kind.KNOWN and case < 0.45:
            zoom = augment.log_uniform(rng, 0.6, 0.9)
        for _ in range(rng.choice([1, 2, 3], p=[0.7, 0.2, 0.1])):
            specimen = shelf[rng.choice(len(shelf), p=odds)]
            box = self._paste_one(tile, boxes, specimen, spot, zoom, rng)
            heading = rng.uniform(0, 2 * np.pi)
            step = (box[2:] - box[:2]) * rng.uniform(0.45, 1.0)
            spot = spot + step * (np.cos(heading), np.sin(heading))

    def _fill_with_swarm(self, tile: Pixels, boxes: list[Floats], rng: np.random.Generator) -> None:
        """Leave no bare card in view, by repeating a quarter of the tile with a swarm on it."""
        half = self._side // 2
        quarter = tile[:half, :half].copy()
        if intersection(np.array([0, 0, half, half]), np.reshape(boxes, (-1, 4))).any():
            quarter[:] = np.median(quarter[::4, ::4], axis=(0, 1))
        swarm, length = min((self._pick_swarm(rng) for _ in range(3)), key=lambda pick: pick[1])
        zoom = augment.log_uniform(rng, 0.52, 1.05)
        found: list[Floats] = []
        across = max(1, round(half / max(9.5, length * zoom * augment.log_uniform(rng, 0.8, 1.8))))
        steps = (np.arange(across) + 0.5) * half / across
        spots = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        spots += rng.normal(0, rng.choice([0.02, 0.08, 0.2]) * half / across, spots.shape)
        for spot in spots.clip(2, half - 3):
            if _is_on_card(quarter, spot):
                self._paste_one(quarter, found, swarm[rng.integers(len(swarm))], spot, zoom, rng)
        shift = rng.integers(0, half, 2)
        tile[:] = np.roll(np.tile(quarter, (2, 2, 1)), shift[::-1], (0, 1))
        corners = shift + half * np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])
        boxes[:] = [box + np.tile(corner, 2) for corner in corners for box in found]

    def _pick_swarm(self, rng: np.random.Generator) -> tuple[list[Specimen], float]:
        """Return specimens of one kind, and the length of one of them in a scan."""
        insects = [shelf for shelf in self._shelves if shelf[0].kind in INSECTS]
        # The smallest insects are the ones that come in thousands.
        odds = (
            np.array([np.mean([s.length * s.scale for s in shelf[:8]]) for shelf in insects])
            ** -2.0
        )
        shelf = insects[rng.choice(len(insects), p=odds / odds.sum())]
        leader = shelf[rng.integers(len(shelf))]
        swarm = [one for one in shelf if one.species == leader.species]
        return swarm, leader.length * leader.scale

    def _paste_swarm(
        self,
        tile: Pixels,
        boxes: list[Floats],
        zoom: float,
        rng: np.random.Generator,
        in_pairs: bool,
    ) -> None:
        """Cover the card with one kind. Without this, many pale dots pass for condensation."""
        swarm, length = self._pick_swarm(rng)
        length *= zoom
        pitch = length * augment.log_uniform(rng, *((3, 4.5) if in_pairs else (1.1, 3)))
        steps = np.arange(0, min(self._side, _SWARM_ACROSS * pitch), pitch)
        spots = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        spots += rng.uniform(0, self._side - steps[-1], 2)
        spots += rng.normal(0, rng.choice([0.02, 0.15, 0.4]) * pitch, spots.shape)
        if in_pairs:
            headings = rng.uniform(0, 2 * np.pi, (len(spots), 1))
            apart = length * rng.uniform(0.45, 0.9, headings.shape)
            partners = spots + apart * np.hstack([np.cos(headings), np.sin(headings)])
            # Some stay single, or every insect would be taken for two.
            spots = np.concatenate([spots, partners[rng.random(len(spots)) < 0.7]])
        for spot in spots.clip(0, self._side - 1):
            if _is_on_card(tile, spot):
                self._paste_one(tile, boxes, swarm[rng.integers(len(swarm))], spot, zoom, rng)

    def _paste_giant(self, tile: Pixels, boxes: list[Floats], rng: np.random.Generator) -> None:
        number = rng.integers(len(self._shelves))
        shelf = self._shelves[number]
        specimen = shelf[rng.choice(len(shelf), p=self._specimen_odds[number])]
        spot = rng.uniform(0.35, 0.65, 2) * self._side
        if specimen.kind is Kind.STRANGER and _is_on_card(tile, spot):
            zoom = rng.uniform(0.4, 0.8) * self._side / (specimen.length * specimen.scale)
            self._paste_one(tile, boxes, specimen, spot, zoom, rng)

    def _paste_one(
        self,
        tile: Pixels,
        boxes: list[Floats],
        specimen: Specimen,
        spot: Floats,
        zoom: float,
        rng: np.random.Generator,
    ) -> Floats:
        scale = specimen.scale * zoom * augment.log_uniform(rng, 0.9, 1.2)
        matrix = random_placement(middle_of(specimen.cutout), spot, scale, rng)
        box = bounds(moved(specimen.cutout.outline, matrix))
        others = np.array(boxes).reshape(-1, 4)
        buried = intersection(box, others) > 0.55 * np.minimum(areas(others), areas(box))
        if not (buried | contains(others, spot)).any():
            opaque = rng.random() < (0.55 if specimen.kind is Kind.KNOWN else 0.25)
            cutout = specimen.cutout
            if specimen.kind is Kind.STRANGER and rng.random() < _REPAINT_ODDS:
                cutout, opaque = repaint(cutout, rng), True
            if rng.random() < 0.15:
                drop_shadow(tile, cutout, matrix, rng)
            paste(tile, cutout, matrix, "opaque" if opaque else "translucent")
            if specimen.kind in INSECTS:
                boxes.append(box)
        return box
