"""Compose the detector's training tiles.

Cards are mostly bare, so tiles are cut around insects and more are pasted in.
"""

from collections.abc import Callable

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.simulator.weather import add_beads
from trapline.vision.boxes import areas, bounds, centres, contains, intersection
from trapline.vision.maps import value_at
from trapline.vision.scale import MAX_SCALE
from trapline_training.data import augment
from trapline_training.data.labels import INSECTS, Kind
from trapline_training.data.library import DETAIL, Card, Library, Specimen
from trapline_training.data.paste import (
    drop_shadow,
    middle_of,
    moved,
    paste,
    random_placement,
    warp,
)

# An insect with less than this share of its box on the tile is not asked for.
_MIN_VISIBLE = 0.3
_KIND_WEIGHT = {Kind.KNOWN: 1.5, Kind.STRANGER: 1.0, Kind.DEBRIS: 0.3}
_SWARM_ACROSS = 11


def _is_on_card(tile: Pixels, spot: Floats) -> bool:
    """Nothing is labelled on the dark bench beside it."""
    return bool(tile[int(spot[1]), int(spot[0])].max() >= 70)


def _add_dew(tile: Pixels, rng: np.random.Generator) -> None:
    add_beads(tile, np.exp(rng.uniform(np.log(4), np.log(32), rng.integers(3, 16))), rng)


class TileMaker:
    def __init__(self, library: Library, tile_px: int, extremes: bool = False) -> None:
        """`extremes` adds what labelled cards seldom show, and traps do: swarms, dew and so on."""
        self._extremes = extremes
        self._library = library
        self._side = tile_px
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
        if library.drawn:
            weights[-1] = (0.12 if extremes else 0.06) * weights.sum()
        self._shelf_odds = weights / weights.sum()

    def __call__(self, rng: np.random.Generator) -> tuple[Pixels, Boxes]:
        if self._extremes and rng.random() < 0.04:
            cloth = augment.relight(augment.coarse_texture(self._side, rng), rng, strength=1.0)
            return cloth, np.zeros((0, 4), np.float32)
        card = self._library.pick_card(rng)
        # Size is what tells a gnat from a speck, so it seldom varies much. The far end is how
        # a small piece of this photo would be scanned.
        wide = (0.65, max(1.5, MAX_SCALE / card.scale))
        is_usual = rng.random() < (0.65 if self._extremes else 0.82)
        zoom = augment.log_uniform(rng, *((0.85, 1.2) if is_usual else wide))
        boxes: list[Floats] = []
        if rng.random() < 0.04:
            tile = augment.plain_card(self._side, rng)
        else:
            tile, boxes = self._cut(card, zoom, rng)
        if rng.random() < 0.15:
            tile = augment.recolour_card(tile, rng)
        if rng.random() < 0.25:
            self._add_between(tile, boxes, augment.add_clutter, rng)
        if self._extremes and rng.random() < 0.3:
            self._add_between(tile, boxes, _add_dew, rng)
        if self._extremes and rng.random() < 0.25:
            self._add_between(tile, boxes, augment.add_smudges, rng)
        if self._shelves and self._extremes:
            case = rng.random()
            if case < 0.26:
                self._paste_swarm(tile, boxes, zoom, rng, in_pairs=case < 0.12)
            elif case < 0.44:
                self._paste_giant(tile, boxes, rng)
        if self._shelves and rng.random() < 0.7:
            for _ in range(rng.integers(2, 10)):
                self._paste_group(tile, boxes, zoom, rng)
        whole = np.array(boxes, np.float32).reshape(-1, 4)
        if len(whole) and rng.random() < 0.15:
            hidden = augment.add_frame(tile, rng.choice(whole), rng)
            whole = whole[value_at(hidden, centres(whole).clip(0, self._side - 1)) < 0.5]
        if rng.random() < 0.25:
            tile = augment.cast_shadow(tile, rng)
        tile = augment.relight(tile, rng, strength=1.0)
        visible = whole.clip(0, self._side)
        return tile, visible[areas(visible) > _MIN_VISIBLE * areas(whole)]

    def _cut(
        self, card: Card, zoom: float, rng: np.random.Generator
    ) -> tuple[Pixels, list[Floats]]:
        size = np.array(card.pixels.shape[1::-1])
        reach = self._side / 2 * DETAIL / zoom
        if len(card.spots) and rng.random() < 0.55:
            middle = centres(rng.choice(card.spots)) + rng.uniform(-0.7, 0.7, 2) * reach
        else:
            middle = rng.uniform(0, size)
        middle = np.clip(middle, np.minimum(0.7 * reach, size / 2), size - 0.7 * reach)
        matrix = random_placement(middle, np.full(2, self._side / 2), zoom / DETAIL, rng)
        window = np.concatenate([middle - 1.5 * reach, middle + 1.5 * reach]).clip(0).astype(int)
        near = card.pixels[window[1] : window[3], window[0] : window[2]]
        shifted = np.column_stack([matrix[:, :2], moved(window[:2], matrix)])
        beyond = np.array(cv2.mean(near[::8, ::8])[:3]) * rng.choice([1, rng.random()])
        in_view = np.flatnonzero(intersection(window, card.spots[: len(card.outlines)]))
        boxes = [bounds(moved(card.outlines[index], matrix)) for index in in_view]
        return warp(near, shifted, (self._side, self._side), beyond), boxes

    def _add_between(
        self,
        tile: Pixels,
        boxes: list[Floats],
        add: Callable[[Pixels, np.random.Generator], None],
        rng: np.random.Generator,
    ) -> None:
        written = tile.copy()
        add(written, rng)
        # Insects land on top of it.
        bare: Floats = np.full(tile.shape[:2], 1, np.float32)
        for xmin, ymin, xmax, ymax in np.clip(boxes, 0, None).astype(int):
            bare[ymin:ymax, xmin:xmax] = 0
        bare = cv2.blur(bare, (5, 5))
        tile[:] = cv2.blendLinear(written, tile, bare, 1 - bare)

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
        if self._extremes and shelf[0].kind is Kind.KNOWN and (case := rng.random()) < 0.7:
            zoom = augment.log_uniform(rng, *((1.3, 3.2) if case < 0.28 else (0.6, 0.9)))
        for _ in range(rng.choice([1, 2, 3], p=[0.7, 0.2, 0.1])):
            specimen = shelf[rng.choice(len(shelf), p=odds)]
            box = self._paste_one(tile, boxes, specimen, spot, zoom, rng)
            heading = rng.uniform(0, 2 * np.pi)
            step = (box[2:] - box[:2]) * rng.uniform(0.45, 1.0)
            spot = spot + step * (np.cos(heading), np.sin(heading))

    def _paste_swarm(
        self,
        tile: Pixels,
        boxes: list[Floats],
        zoom: float,
        rng: np.random.Generator,
        in_pairs: bool,
    ) -> None:
        """Cover the card with one kind. Without this, many pale dots pass for condensation."""
        insects = [shelf for shelf in self._shelves if shelf[0].kind in INSECTS]
        # The smallest insects are the ones that come in thousands.
        odds = (
            np.array([np.mean([s.length * s.scale for s in shelf[:8]]) for shelf in insects])
            ** -2.0
        )
        shelf = insects[rng.choice(len(insects), p=odds / odds.sum())]
        leader = shelf[rng.integers(len(shelf))]
        swarm = [one for one in shelf if one.species == leader.species]
        length = leader.length * leader.scale * zoom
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
            if rng.random() < 0.15:
                drop_shadow(tile, specimen.cutout, matrix, rng)
            paste(tile, specimen.cutout, matrix, "opaque" if opaque else "translucent")
            if specimen.kind in INSECTS:
                boxes.append(box)
        return box
