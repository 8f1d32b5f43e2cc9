"""Save a picture of every insect, with look-alikes together, for a person to sort into classes."""

import warnings
from pathlib import Path

import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.errors import ConfigError
from trapline.files import make_folder
from trapline.labels.classes import CROPS_FILE
from trapline.labels.species import SPECIES_FILE
from trapline.vision.results import PhotoCount
from trapline.vision.teaching.features import PICTURE_MARGIN, describe, picture_of

UNSORTED = "unsorted"
_PICTURES_A_GROUP, _MAX_GROUPS = 25, 40


class UnsortedCrops:
    def __init__(self, folder: Path) -> None:
        if folder.is_dir() and any(folder.iterdir()):
            raise ConfigError(f"{folder} holds something already; give an empty or a new folder")
        self._folder = folder / UNSORTED
        self._paths: list[Path] = []
        self._features: list[Floats] = []
        make_folder(folder)

    def add(self, stem: str, pixels: Pixels, result: PhotoCount) -> None:
        """Save one photo's insects. Up to its first dot, `stem` says which card they are from."""
        if not self._features:
            make_folder(self._folder)
            (self._folder.parent / CROPS_FILE).write_text(f"margin = {PICTURE_MARGIN}\n")
            table = f"label,name,role\n{UNSORTED},,unsure\n"
            (self._folder.parent / SPECIES_FILE).write_text(table)
        boxes = np.reshape([insect.box for insect in result.insects], (-1, 4))
        for number, box in enumerate(boxes, 1):
            self._paths.append(self._folder / f"{stem}.{number}.jpg")
            self._paths[-1].write_bytes(picture_of(pixels, box))
        self._features.append(describe(pixels, boxes))

    def group(self) -> None:
        """Move the pictures into numbered folders of look-alikes, the largest first."""
        from scipy.cluster.vq import kmeans2

        number = min(len(self._paths) // _PICTURES_A_GROUP, _MAX_GROUPS)
        if number < 2:
            return
        features = np.concatenate(self._features)
        with warnings.catch_warnings():
            # A group that ends up empty is no fault.
            warnings.simplefilter("ignore", UserWarning)
            groups = kmeans2(features, features[:: len(features) // number][:number])[1]
        places = np.argsort(np.argsort(-np.bincount(groups), kind="stable")) + 1
        for path, place in zip(self._paths, places[groups], strict=True):
            make_folder(folder := self._folder / f"{place:02}")
            path.rename(folder / path.name)
