"""Compose the classifier's training crops.

Known insects and strangers alike appear on every kind of card, so that the gate can only tell
them apart by the insect.
"""

from dataclasses import replace

import cv2
import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.vision.boxes import bounds, intersection, lengths
from trapline.vision.crop import crop, cut_square
from trapline.vision.scale import resize
from trapline_training.classifier.examples import OUTLIER
from trapline_training.classifier.outliers import add_decoy, squashed, sure_strangers
from trapline_training.data import augment
from trapline_training.data.cutout import repaint
from trapline_training.data.labels import Kind
from trapline_training.data.library import Library, Specimen
from trapline_training.data.paste import BLENDS, middle_of, moved, paste, random_placement, warp
from trapline_training.data.printing import add_grid
from trapline_training.recipe import ClassifierRecipe

_KIND_ODDS = {Kind.KNOWN: 0.58, Kind.STRANGER: 0.32, Kind.DEBRIS: 0.1}
_DECOY_ODDS = 0.17
_DRAWN_ODDS = 0.06
_RECOLOUR_ODDS = 0.35
_GRID_ODDS = 0.08
_FRAME_ODDS = 0.07
_BLEND_ODDS = (0.45, 0.4, 0.15)
# Nearly all strangers in the data are dark, so some are repainted. A small one would become
# a pale blob, and that is what a whitefly looks like.
_REPAINT_ODDS = 0.5
_MIN_REPAINT_PX = 40
_SQUASH_ODDS = 0.13
# A known insect that varies by fewer levels than this has vanished into its new card.
_MIN_SPREAD = 4.5
# One with this share of its middle burnt out looks like a glint.
_MAX_BURNT, _BURNT_LEVEL = 0.15, 250
# The scene around an insect, in insect lengths.
_SCENE = 2.0


def _is_lost(middle: Pixels) -> bool:
    burnt = cv2.inRange(middle, np.full(3, _BURNT_LEVEL), np.full(3, 255)).mean() / 255
    return bool(cv2.meanStdDev(middle)[1].max() < _MIN_SPREAD or burnt > _MAX_BURNT)


class CropMaker:
    def __init__(self, library: Library, recipe: ClassifierRecipe, labels: list[str]) -> None:
        self._library, self._recipe = library, recipe
        self._targets: dict[str | None, int] = {label: row for row, label in enumerate(labels)}
        self._shelves: list[list[Specimen]] = []
        odds: list[float] = []
        for kind, share in _KIND_ODDS.items():
            shelves = sure_strangers(library) if kind is Kind.STRANGER else library.shelves(kind)
            weights = np.array([len(shelf) for shelf in shelves]) ** (1 - recipe.balance)
            self._shelves += shelves
            odds += [share * weight / weights.sum() for weight in weights]
        if library.drawn:
            self._shelves.append(library.drawn)
            odds.append(_DRAWN_ODDS)
        self._odds = np.array(odds) / sum(odds)

    def __call__(self, rng: np.random.Generator) -> tuple[Pixels, int]:
        """Return a crop and its target."""
        if rng.random() < _DECOY_ODDS:
            (scene, box), species = self._decoy_scene(rng), None
        else:
            specimen = self._disguised(self._pick(rng), rng)
            (scene, box), species = self._scene(specimen, rng), specimen.species
        if rng.random() < _FRAME_ODDS:
            augment.add_frame(scene, box, rng)
        scene = augment.relight(scene, rng, strength=0.7)
        # A detector's boxes are a little off.
        box = box + np.tile(rng.normal(0, 0.04, 2), 2) * lengths(box)
        margin = self._recipe.crop_margin * augment.log_uniform(rng, 0.8, 1.4)
        seen = crop(scene, box, self._recipe.side_px, margin)
        rim = len(seen) // 6
        # Taught as that species, it would get any bare spot or glint named.
        if species and _is_lost(seen[rim:-rim, rim:-rim]) and rng.random() < 0.95:
            return self(rng)
        return seen, self._targets.get(species, OUTLIER)

    def _pick(self, rng: np.random.Generator) -> Specimen:
        shelf = self._shelves[rng.choice(len(self._shelves), p=self._odds)]
        return shelf[rng.integers(len(shelf))]

    def _disguised(self, specimen: Specimen, rng: np.random.Generator) -> Specimen:
        """Make some into look-alikes, which only their shape tells from a known species."""
        cutout = specimen.cutout
        if cutout.alpha is None or specimen.length < _MIN_REPAINT_PX:
            return specimen
        if specimen.species:
            squat = squashed(cutout, rng) if rng.random() < _SQUASH_ODDS else None
            return replace(specimen, cutout=squat, species=None) if squat else specimen
        if rng.random() > _REPAINT_ODDS:
            return specimen
        other = self._pick(rng)
        # In a species' colours, a shapeless speck would be that species to the eye.
        like = other.cutout if other.species and specimen.kind is Kind.STRANGER else None
        return replace(specimen, cutout=repaint(cutout, rng, like))

    def _scene(self, specimen: Specimen, rng: np.random.Generator) -> tuple[Pixels, Floats]:
        cutout, length = specimen.cutout, specimen.length
        # Often at a lower resolution, as from a smaller photo.
        seen = min(length, self._recipe.side_px * 1.1)
        if rng.random() < 0.5:
            seen = min(seen, max(14, seen * rng.uniform(0.4, 1)))
        side = max(16, round(_SCENE * seen))
        middle = np.full(2, side / 2)
        matrix = random_placement(middle_of(cutout), middle, seen / length, rng)
        if cutout.alpha is None or rng.random() < 0.6:
            scene = warp(cutout.pixels, matrix, (side, side), cutout.card_colour)
            if rng.random() < _RECOLOUR_ODDS:
                scene = augment.recolour_card(scene, rng)
        else:
            scene = self._bare_card(side, rng)
            paste(scene, cutout, matrix, BLENDS[rng.choice(len(BLENDS), p=_BLEND_ODDS)])
        if rng.random() < _GRID_ODDS:
            add_grid(scene, rng)
        if rng.random() < 0.15:
            self._add_neighbour(scene, middle, seen, rng)
        return scene, bounds(moved(cutout.outline, matrix))

    def _add_neighbour(
        self, scene: Pixels, middle: Floats, seen: float, rng: np.random.Generator
    ) -> None:
        """The insect in the middle is the one to name, whatever touches it."""
        other = self._pick(rng)
        if other.cutout.alpha is None:
            return
        length, heading = seen * rng.uniform(0.5, 1.5), rng.uniform(0, 2 * np.pi)
        away = (seen + length) / 2 * rng.uniform(0.55, 0.9)
        spot = middle + away * np.array([np.cos(heading), np.sin(heading)])
        matrix = random_placement(middle_of(other.cutout), spot, length / other.length, rng)
        paste(scene, other.cutout, matrix, "opaque")

    def _bare_card(self, side: int, rng: np.random.Generator, lit: bool = True) -> Pixels:
        """A piece of some card with no labelled thing on it."""
        for _ in range(0 if rng.random() < 0.15 or not self._library.cards else 10):
            card = self._library.pick_card(rng)
            spot, reach = rng.uniform(0, card.pixels.shape[1::-1]), side * rng.uniform(0.3, 0.8)
            piece = cut_square(card.pixels, spot[0], spot[1], 2 * reach)
            taken = intersection(np.concatenate([spot - reach, spot + reach]), card.spots).any()
            # A speck at the middle of an outlier's crop would be taught as one.
            taken |= intersection(np.concatenate([spot - 12, spot + 12]), card.specks).any()
            if not taken and (not lit or piece[::4, ::4].max(axis=2).mean() > 70):
                return resize(piece, side, side)
        return augment.plain_card(side, rng)

    def _decoy_scene(self, rng: np.random.Generator) -> tuple[Pixels, Floats]:
        """Return what a false detection looks like: a drawn decoy, or a bit of card."""
        side = int(rng.integers(90, 180))
        scene = self._bare_card(side, rng, lit=rng.random() < 0.8)
        if rng.random() < 0.5:
            scene = augment.recolour_card(scene, rng)
        if rng.random() < 0.9 and (box := add_decoy(scene, rng)) is not None:
            return scene, box
        return scene, side / 2 + np.array([-1, -1, 1, 1]) * side * rng.uniform(0.08, 0.25)
