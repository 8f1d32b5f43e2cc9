"""The training photos, held in memory as the raw material of batches."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from trapline.arrays import Boxes, Floats, Pixels
from trapline.labels.photos import CROWD, LabelledPhoto
from trapline.simulator.drawing import KINDS, draw_insect
from trapline.vision.boxes import bounds
from trapline.vision.scale import resize, scan_scale
from trapline_training.data.augment import card_colour
from trapline_training.data.blemishes import find_blemishes, find_specks
from trapline_training.data.cutout import Cutout, cut_out, from_sprite
from trapline_training.data.labels import INSECTS, Kind, Vocabulary
from trapline_training.data.split import named_like
from trapline_training.recipe import Recipe

# Cards are kept up to this much sharper than a scan, so that enlarging them a little adds detail.
_DETAIL = 1.5
# A set with ten times the insects gets two and a half times the tiles.
_SET_POWER = 0.4
# How far a pixel's shares of blue, green and red may lie from the card's, and still be card.
_SAME_HUE = 0.12
_DRAWINGS_A_KIND = 60
_DRAWN_PX_PER_MM = 24
_DRAWN_SCAN_SCALE = 0.4


@dataclass(frozen=True, eq=False)
class Specimen:
    cutout: Cutout
    kind: Kind
    species: str | None
    # Scan pixels to one of the cutout's. Zero for a picture, whose size on a card is unknown.
    scale: float
    # From a card whose unnamed insects may be of any species.
    is_unsorted: bool = False

    @property
    def length(self) -> float:
        """In the cutout's pixels."""
        return max(2.0, float(np.ptp(self.cutout.outline, axis=0).max()))


@dataclass(frozen=True, eq=False)
class Card:
    """A training photo. Its outlines and boxes are in its own pixels."""

    pixels: Pixels
    outlines: list[Floats]
    # The box of each insect, and then of each piece of debris.
    spots: Floats
    # What is learned neither as an insect nor as background.
    specks: Boxes
    # Its pixels to one of a scan of the card alone.
    detail: float
    # How much smaller it is in a scan of the whole photo.
    far_zoom: float
    dataset: Path


class Library:
    def __init__(self, photos: list[LabelledPhoto], recipe: Recipe) -> None:
        self._vocabulary = Vocabulary(recipe)
        self._recipe = recipe
        self.cards: list[Card] = []
        self._shelves: dict[tuple[Kind, str], list[Specimen]] = defaultdict(list)
        self._unsorted = set(named_like(photos, recipe.unsorted))
        for photo in tqdm(photos, desc="loading", unit="photo", disable=None):
            (self._add_card if photo.is_card else self._add_picture)(photo)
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

    def _add_picture(self, photo: LabelledPhoto) -> None:
        (mark,) = photo.marks
        kind, species = self._vocabulary.kind(mark.label), self._vocabulary.name(mark.label)
        specimen = Specimen(cut_out(photo.read(), mark)[0], kind, species, scale=0)
        self._shelves[kind, species or str(photo.dataset)].append(specimen)

    def _add_card(self, photo: LabelledPhoto) -> None:
        pixels = photo.read()
        height, width = pixels.shape[:2]
        detector = self._recipe.detector
        cuts = [cut_out(pixels, mark) for mark in photo.marks]
        share = _card_share(pixels, [cutout.card_colour for cutout, _ in cuts])
        scale, far = (
            scan_scale(round(width * part), height, detector.scan_megapixels, detector.min_scale)
            for part in (share, 1)
        )
        kept = min(1.0, scale * _DETAIL)
        card = resize(pixels, round(width * kept), round(height * kept))
        is_unsorted = photo in self._unsorted
        outlines: list[Floats] = []
        debris: list[Floats] = []
        unpainted = card.copy() if any(mark.label == CROWD for mark in photo.marks) else None
        for mark, (cutout, outline) in zip(photo.marks, cuts, strict=True):
            kind, species = self._vocabulary.kind(mark.label), self._vocabulary.name(mark.label)
            if kind is Kind.UNSURE:
                # Neither insect nor background, so it is painted out.
                corners = np.round(outline * kept).astype(np.int32)
                cv2.fillPoly(card, [corners], cutout.card_colour.tolist())
                continue
            (outlines if kind in INSECTS else debris).append(outline * kept)
            shrunk = np.ptp(outline[:, 0]) / max(np.ptp(cutout.outline[:, 0]), 1e-6)
            self._shelves[kind, species or str(photo.dataset)].append(
                Specimen(cutout, kind, species, scale * float(shrunk), is_unsorted)
            )
        if unpainted is not None:
            # Insects that are labelled inside a crowd stay on the card.
            spared = np.zeros(card.shape[:2], np.uint8)
            for outline in outlines + debris:
                cv2.fillPoly(spared, [np.round(outline).astype(np.int32)], (1,))
            cv2.copyTo(unpainted, spared, card)
        specks = find_specks(card, scale / kept) if is_unsorted else np.zeros((0, 4), np.float32)
        for blemish in [] if is_unsorted else find_blemishes(pixels, photo.marks, round(1 / far)):
            cutout, outline = cut_out(pixels, blemish)
            debris.append(outline * kept)
            self._shelves[Kind.DEBRIS, f"{blemish.label} in {photo.dataset}"].append(
                Specimen(cutout, Kind.DEBRIS, None, scale)
            )
        spots = np.array([bounds(outline) for outline in outlines + debris]).reshape(-1, 4)
        self.cards.append(
            Card(card, outlines, spots, specks, kept / scale, far / scale, photo.dataset)
        )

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


def _card_share(pixels: Pixels, under_insects: list[Floats]) -> float:
    """Estimate how much of a photo is card, from the colour that its insects lie on."""
    if not under_insects:
        return 1.0
    sample, colour = pixels[::16, ::16] + 1.0, np.median(under_insects, axis=0) + 1.0
    apart = np.abs(sample / sample.sum(axis=2, keepdims=True) - colour / colour.sum()).max(axis=2)
    return max(0.1, float((apart < _SAME_HUE).mean()))
