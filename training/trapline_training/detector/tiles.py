"""Compose the detector's training tiles.

Cards are mostly bare, so tiles are cut around insects and more are pasted in.
"""

from typing import NamedTuple

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.vision.boxes import areas, bounds, centres, intersection
from trapline.vision.maps import value_at
from trapline_training.data import augment
from trapline_training.data.decoys import DECOYS, Decoy
from trapline_training.data.library import Card, Library
from trapline_training.data.paste import moved, random_placement, warp
from trapline_training.data.printing import add_grid
from trapline_training.detector.pasting import Paster

# An insect with less than this share of its box on the tile is not asked for.
_MIN_VISIBLE = 0.3
# The detector answers for a speck from this far beside it.
_SPECK_RIM_PX = 4
# This share of tiles shows a real card nearly as it was photographed.
_PLAIN_ODDS = 0.4
# An insect whose box varies by fewer levels than this has vanished into its card.
_MIN_SPREAD = 2.5


class Tile(NamedTuple):
    pixels: Pixels
    boxes: Boxes
    # Not zero where the detector is free to answer either way.
    ignored: Pixels


class TileMaker:
    def __init__(self, library: Library, tile_px: int, extremes: bool = False) -> None:
        """`extremes` adds more of what cards seldom show: swarms and very large insects."""
        self._library, self._side, self._extremes = library, tile_px, extremes
        self._paste = Paster(library, tile_px, extremes)

    def __call__(self, rng: np.random.Generator) -> Tile:
        ignored: Pixels = np.zeros((self._side, self._side), np.uint8)
        if rng.random() < 0.015:
            cloth = augment.relight(augment.coarse_texture(self._side, rng), rng, strength=1.0)
            return Tile(cloth, np.zeros((0, 4), np.float32), ignored)
        card = self._library.pick_card(rng)
        boxes: list[Floats] = []
        if rng.random() < _PLAIN_ODDS:
            tile, boxes = self._cut(card, augment.log_uniform(rng, 0.85, 1.2), ignored, rng)
            return self._labelled(augment.relight(tile, rng, strength=0.5), boxes, ignored)
        # The second stage leans on the cards on which every speck has been judged.
        while self._extremes and len(card.specks) and rng.random() < 0.7:
            card = self._library.pick_card(rng)
        # Size is what tells a gnat from a speck, so it seldom varies much. The far end is how
        # a small piece of a card would be scanned.
        widest = max(2.2, 1.3 * card.detail)
        zoom = augment.log_uniform(rng, *((0.85, 1.15) if rng.random() < 0.65 else (0.65, widest)))
        if rng.random() < 0.06:
            tile = augment.plain_card(self._side, rng)
        else:
            tile, boxes = self._cut(card, zoom * card.far_zoom ** rng.random() ** 2, ignored, rng)
            if rng.random() < (0.12 if self._extremes else 0.25):
                tile = augment.recolour_card(tile, rng)
        if rng.random() < 0.18:
            add_grid(tile, rng)
        for decoy, share in DECOYS.items():
            if rng.random() < share:
                _add_between(tile, boxes, decoy, rng)
        self._paste(tile, boxes, zoom, rng)
        if self._extremes and (case := rng.random()) < 0.32:
            # The new card then shows through the pasted insects too, and pale ones all but vanish.
            tile = augment.recolour_card(tile, rng, to_white=case < 0.18)
        whole = np.array(boxes, np.float32).reshape(-1, 4)
        if len(whole) and rng.random() < 0.08:
            hidden = augment.add_frame(tile, rng.choice(whole), rng)
            whole = whole[value_at(hidden, centres(whole).clip(0, self._side - 1)) < 0.5]
        if rng.random() < 0.25:
            tile = augment.cast_shadow(tile, rng)
        return self._labelled(augment.relight(tile, rng, strength=1.0), whole, ignored)

    def _labelled(self, tile: Pixels, boxes: list[Floats] | Boxes, ignored: Pixels) -> Tile:
        """Ask for the insects that show. Asking for the others would teach it to see things."""
        whole = np.array(boxes, np.float32).reshape(-1, 4)
        visible = whole.clip(0, self._side)
        shows = areas(visible) > _MIN_VISIBLE * areas(whole)
        smooth = cv2.blur(tile, (3, 3))
        for row, (xmin, ymin, xmax, ymax) in enumerate(visible.astype(int).tolist()):
            piece = smooth[ymin : ymax + 1, xmin : xmax + 1]
            shows[row] = shows[row] and cv2.meanStdDev(piece)[1].max() >= _MIN_SPREAD
        _fill(ignored, visible[~shows], 1)
        _fill(ignored, visible[shows], 0)
        return Tile(tile, visible[shows], ignored)

    def _cut(
        self, card: Card, zoom: float, ignored: Pixels, rng: np.random.Generator
    ) -> tuple[Pixels, list[Floats]]:
        """Return a piece of a card and its insects' boxes, and mark its specks in `ignored`."""
        size, scale = np.array(card.pixels.shape[1::-1]), zoom / card.detail
        reach, centre = self._side / 2 / scale, np.full(2, self._side / 2)
        if len(card.spots) and rng.random() < 0.7:
            middle = centres(rng.choice(card.spots)) + rng.uniform(-0.7, 0.7, 2) * reach
        else:
            middle = rng.uniform(0, size)
        middle = np.clip(middle, np.minimum(0.7 * reach, size / 2), size - 0.7 * reach)
        matrix = random_placement(middle, centre, scale, rng)
        if rng.random() < 0.2:
            # A tilted card is foreshortened.
            squeeze = rng.uniform(0.72, 1)
            matrix[0] = matrix[0] * squeeze + (0, 0, centre[0] * (1 - squeeze))
        window = np.concatenate([middle - 1.8 * reach, middle + 1.8 * reach]).clip(0).astype(int)
        near = card.pixels[window[1] : window[3], window[0] : window[2]]
        shifted = np.column_stack([matrix[:, :2], moved(window[:2], matrix)])
        beyond = np.array(cv2.mean(near[::8, ::8])[:3]) * rng.choice([1, rng.random()])
        in_view = np.flatnonzero(intersection(window, card.spots[: len(card.outlines)]))
        boxes = [bounds(moved(card.outlines[index], matrix)) for index in in_view]
        specks = card.specks[intersection(window, card.specks) > 0]
        spots = moved(centres(specks), matrix)
        radii = scale * (specks[:, 2:] - specks[:, :2]).max(axis=1, keepdims=True) / 2
        _fill(ignored, np.hstack([spots - radii - _SPECK_RIM_PX, spots + radii + _SPECK_RIM_PX]), 1)
        return warp(near, shifted, (self._side, self._side), beyond), boxes


def _fill(mask: Pixels | Floats, boxes: Boxes, value: int) -> None:
    for xmin, ymin, xmax, ymax in boxes.clip(0).astype(int).tolist():
        mask[ymin:ymax, xmin:xmax] = value


def _add_between(tile: Pixels, boxes: list[Floats], add: Decoy, rng: np.random.Generator) -> None:
    """Add a decoy to the card, but not to the insects on it."""
    written = tile.copy()
    add(written, rng)
    bare: Floats = np.full(tile.shape[:2], 1, np.float32)
    for box in np.reshape(boxes, (-1, 4)).tolist():
        left, top, right, bottom = box
        oval = ((left + right) / 2, (top + bottom) / 2), (right - left, bottom - top), 0
        cv2.ellipse(bare, oval, (0,), -1)
    bare = cv2.blur(bare, (5, 5))
    tile[:] = cv2.blendLinear(written, tile, bare, 1 - bare)
