"""Take a labelled photo apart into a card to cut tiles from, and specimens to paste."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from trapline.arrays import Boxes, Floats, Pixels
from trapline.labels.photos import CROWD, LabelledPhoto
from trapline.vision.boxes import bounds
from trapline.vision.scale import resize, scan_scale
from trapline_training.data.blemishes import find_blemishes, find_specks
from trapline_training.data.cutout import Cutout, cut_out
from trapline_training.data.labels import INSECTS, Kind, Vocabulary
from trapline_training.recipe import DetectorRecipe

# Cards are kept up to this much sharper than a scan, so that enlarging them a little adds detail.
_DETAIL = 1.5
# How far a pixel's shares of blue, green and red may lie from the card's, and still be card.
_SAME_HUE = 0.12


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


# Specimens, each with the name of its shelf: its species, or else the set that it came from.
Shelved = list[tuple[str, Specimen]]


def prepare(
    photo: LabelledPhoto, vocabulary: Vocabulary, detector: DetectorRecipe, unsorted: set[Path]
) -> tuple[Card | None, Shelved]:
    """Return a photo's card and its specimens. A picture of one insect has no card."""
    if photo.is_card:
        return _prepare_card(photo, vocabulary, detector, photo.path in unsorted)
    (mark,) = photo.marks
    kind, species = vocabulary.kind(mark.label), vocabulary.name(mark.label)
    specimen = Specimen(cut_out(photo.read(), mark)[0], kind, species, scale=0)
    return None, [(species or str(photo.dataset), specimen)]


def _prepare_card(
    photo: LabelledPhoto, vocabulary: Vocabulary, detector: DetectorRecipe, is_unsorted: bool
) -> tuple[Card, Shelved]:
    pixels = photo.read()
    height, width = pixels.shape[:2]
    cuts = [cut_out(pixels, mark) for mark in photo.marks]
    share = _card_share(pixels, [cutout.card_colour for cutout, _ in cuts])
    scale, far = (
        scan_scale(round(width * part), height, detector.scan_megapixels, detector.min_scale)
        for part in (share, 1)
    )
    kept = min(1.0, scale * _DETAIL)
    card = resize(pixels, round(width * kept), round(height * kept))
    shelved: Shelved = []
    outlines: list[Floats] = []
    debris: list[Floats] = []
    unpainted = card.copy() if any(mark.label == CROWD for mark in photo.marks) else None
    for mark, (cutout, outline) in zip(photo.marks, cuts, strict=True):
        kind, species = vocabulary.kind(mark.label), vocabulary.name(mark.label)
        if kind is Kind.UNSURE:
            # Neither insect nor background, so it is painted out.
            corners = np.round(outline * kept).astype(np.int32)
            cv2.fillPoly(card, [corners], cutout.card_colour.tolist())
            continue
        (outlines if kind in INSECTS else debris).append(outline * kept)
        shrunk = np.ptp(outline[:, 0]) / max(np.ptp(cutout.outline[:, 0]), 1e-6)
        specimen = Specimen(cutout, kind, species, scale * float(shrunk), is_unsorted)
        shelved.append((species or str(photo.dataset), specimen))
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
        specimen = Specimen(cutout, Kind.DEBRIS, None, scale)
        shelved.append((f"{blemish.label} in {photo.dataset}", specimen))
    spots = np.array([bounds(outline) for outline in outlines + debris]).reshape(-1, 4)
    return Card(card, outlines, spots, specks, kept / scale, far / scale, photo.dataset), shelved


def _card_share(pixels: Pixels, under_insects: list[Floats]) -> float:
    """Estimate how much of a photo is card, from the colour that its insects lie on."""
    if not under_insects:
        return 1.0
    sample, colour = pixels[::16, ::16] + 1.0, np.median(under_insects, axis=0) + 1.0
    apart = np.abs(sample / sample.sum(axis=2, keepdims=True) - colour / colour.sum()).max(axis=2)
    return max(0.1, float((apart < _SAME_HUE).mean()))
