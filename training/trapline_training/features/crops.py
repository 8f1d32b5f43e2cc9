"""Collect real crops, with no labels: whatever the detector finds, and what it misses."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from trapline.arrays import Pixels
from trapline.labels.folder import read_folder
from trapline.labels.photos import LabelledPhoto, boxes_of, match_by_centre
from trapline.vision.boxes import lengths
from trapline.vision.counter import find_insects
from trapline.vision.crop import crop
from trapline.vision.model import Model
from trapline.vision.teaching.features import PICTURE_MARGIN
from trapline_training.data.split import named_like

# One large set must not drown the others.
_MAX_A_SET = 1400
_MAX_PICTURE_PX = 192
# A smaller speck shows too little, so it is drawn less often.
_CLEAR_PX = 30


def collect_pictures(
    folders: Sequence[Path], leave_out: tuple[str, ...], model: Model, rng: np.random.Generator
) -> list[Pixels]:
    pictures = []
    for folder in folders:
        photos = read_folder(folder)
        held_out = named_like(photos, leave_out)
        found = [
            picture
            for photo in tqdm(photos, desc=folder.name, unit="photo", disable=None)
            if photo not in held_out
            for picture in _pictures_on(photo, model)
        ]
        if len(found) > _MAX_A_SET:
            odds = np.array([1 if len(one) > PICTURE_MARGIN * _CLEAR_PX else 0.1 for one in found])
            found = [found[i] for i in rng.choice(len(found), _MAX_A_SET, False, odds / odds.sum())]
        pictures += found
    return pictures


def _pictures_on(photo: LabelledPhoto, model: Model) -> list[Pixels]:
    pixels, drawn = photo.read(), boxes_of(photo.marks)
    found = find_insects(model, pixels)[1]
    partner = match_by_centre(found, drawn)
    boxes = np.concatenate([found, np.delete(drawn, partner[partner >= 0], axis=0)])
    sides = (PICTURE_MARGIN * lengths(boxes)).round().clip(2, _MAX_PICTURE_PX).astype(int).tolist()
    return [crop(pixels, box, side, PICTURE_MARGIN) for box, side in zip(boxes, sides, strict=True)]
