"""Save a picture of each whole insect, with look-alikes together, for a person to sort."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from trapline.arrays import Floats, Pixels
from trapline.errors import ConfigError
from trapline.files import find_photos, make_folder
from trapline.labels.classes import CROPS_FILE
from trapline.labels.species import SPECIES_FILE
from trapline.vision.results import PhotoCount
from trapline.vision.teaching.features import PICTURE_MARGIN, describe, is_whole, picture_of

log = logging.getLogger(__name__)

UNSORTED = "unsorted"
_SETTINGS = f"margin = {PICTURE_MARGIN}\n"
# A photo with this share of its pictures still stands for all that was on it.
_NEARLY_ALL = 0.9
_PICTURES_A_GROUP, _MAX_GROUPS = 25, 40


def complete_photos(pictures: Iterable[Path]) -> set[Path]:
    """Return the saved pictures of those photos from which hardly any were deleted."""
    by_photo: dict[str, dict[Path, int]] = defaultdict(dict)
    for path in pictures:
        stem, _, number = path.stem.rpartition(".")
        if number.isdecimal():
            by_photo[stem][path] = int(number)
    kept = (one for one in by_photo.values() if len(one) >= _NEARLY_ALL * max(one.values()))
    return {path for one in kept for path in one}


class UnsortedCrops:
    def __init__(self, folder: Path) -> None:
        settings = folder / CROPS_FILE
        is_earlier = settings.is_file() and settings.read_text(errors="replace") == _SETTINGS
        if folder.is_dir() and any(folder.iterdir()) and not is_earlier:
            raise ConfigError(f"{folder} holds something already; give an empty or a new folder")
        self._folder = folder / UNSORTED
        self._paths: list[Path] = []
        self._features: list[Floats] = []
        make_folder(folder)
        self._earlier = {path.stem.rpartition(".")[0].casefold() for path in find_photos(folder)}

    def add(self, stem: str, pixels: Pixels, result: PhotoCount) -> None:
        """Save one photo's insects. Up to its first dot, `stem` says which card they are from."""
        if stem.casefold() in self._earlier:
            log.warning("%s: a photo of this name has its pictures saved already", result.image)
            return
        make_folder(self._folder)
        if not (self._folder.parent / CROPS_FILE).exists():
            (self._folder.parent / CROPS_FILE).write_text(_SETTINGS)
            table = f"label,name,role\n{UNSORTED},,unsure\n"
            (self._folder.parent / SPECIES_FILE).write_text(table)
        boxes = np.reshape([insect.box for insect in result.insects], (-1, 4))
        boxes = boxes[is_whole(boxes, pixels)]
        if cut := len(result.insects) - len(boxes):
            log.warning(
                "%s: no picture is saved of %d of its %d insects, because an insect at the "
                "photo's edge may be cut, and would teach the wrong shape",
                *(result.image, cut, len(result.insects)),
            )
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
        places += max(
            (int(one.name) for one in self._folder.glob("[0-9]*") if one.name.isdecimal()),
            default=0,
        )
        for path, place in zip(self._paths, places[groups], strict=True):
            make_folder(folder := self._folder / f"{place:02}")
            path.rename(folder / path.name)
