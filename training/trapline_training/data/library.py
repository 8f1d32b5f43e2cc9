"""The training photos, held in memory as the raw material of batches."""

from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from trapline.labels.photos import LabelledPhoto
from trapline.simulator.drawing import KINDS, draw_insect
from trapline_training.cores import for_each_photo
from trapline_training.data.augment import card_colour
from trapline_training.data.cards import Card, Specimen, prepare
from trapline_training.data.cutout import from_sprite
from trapline_training.data.labels import Kind, Vocabulary
from trapline_training.data.split import named_like
from trapline_training.recipe import Recipe

# A set with ten times the insects gets two and a half times the tiles.
_SET_POWER = 0.4
_DRAWINGS_A_KIND = 60
_DRAWN_PX_PER_MM = 24
_DRAWN_SCAN_SCALE = 0.4


class Library:
    def __init__(self, photos: list[LabelledPhoto], recipe: Recipe) -> None:
        self._vocabulary = Vocabulary(recipe)
        self._recipe = recipe
        self.cards: list[Card] = []
        self._shelves: dict[tuple[Kind, str], list[Specimen]] = defaultdict(list)
        unsorted = {photo.path for photo in named_like(photos, recipe.unsorted)}
        work = partial(
            prepare, vocabulary=self._vocabulary, detector=recipe.detector, unsorted=unsorted
        )
        for prepared, shelved in for_each_photo(work, photos, "loading"):
            self.cards += [prepared] if prepared else []
            for shelf, specimen in shelved:
                self._shelves[specimen.kind, shelf].append(specimen)
        self.drawn = self._draw() if recipe.drawn_insects else []
        # Crowded cards teach more, but must not drown the others.
        weights = np.sqrt([len(card.outlines) + 10 for card in self.cards])
        totals: Counter[Path] = Counter()
        for card, weight in zip(self.cards, weights, strict=True):
            totals[card.dataset] += weight
        weights *= [totals[card.dataset] ** (_SET_POWER - 1) for card in self.cards]
        self._card_odds = weights / weights.sum()

    def shelves(self, kind: Kind) -> list[list[Specimen]]:
        """One list for each species, or for each set's strangers or debris."""
        return [shelf for (held, _), shelf in self._shelves.items() if held is kind]

    def pick_card(self, rng: np.random.Generator) -> Card:
        return self.cards[rng.choice(len(self.cards), p=self._card_odds)]

    def _draw(self) -> list[Specimen]:
        rng = np.random.default_rng(self._recipe.seed)
        known = {species.label for species in self._vocabulary.species}
        return [
            Specimen(
                from_sprite(draw_insect(name, _DRAWN_PX_PER_MM, rng), card_colour(rng)),
                Kind.KNOWN if name in known else Kind.STRANGER,
                name if name in known else None,
                _DRAWN_SCAN_SCALE,
            )
            for name in KINDS
            for _ in range(_DRAWINGS_A_KIND)
        ]
