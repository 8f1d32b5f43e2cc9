"""Group the photos that must stay on one side of a split."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from tqdm import tqdm

from trapline.arrays import Floats, Indices
from trapline.labels.photos import LabelledPhoto
from trapline.labels.upright import upright_size
from trapline.vision.boxes import centres
from trapline.vision.scale import resize
from trapline.vision.turn import EXIF_TURNS
from trapline_training.data.patterns import same_patterns
from trapline_training.scoring import boxes_of

# The least correlation of two pictures of one thing, and of two layouts of one card.
_SAME_LOOK, _SAME_LAYOUT = 0.97, 0.7
_LOOK_PX, _LAYOUT_PX = 20, 48
# Fewer insects lie alike by chance.
_MIN_LAYOUT = 4
# The search of a large set misses this share of the pairs that are barely alike.
_MISSED, _ROWS_A_BIN = 0.001, 128


def group_numbers(
    photos: Sequence[LabelledPhoto], twins: list[tuple[int, int]] | None = None
) -> Indices:
    """One number for the photos of a card or camera, and for their near-duplicates."""
    first: dict[str, int] = {}
    links = [(first.setdefault(photo.group, row), row) for row, photo in enumerate(photos)]
    links += near_duplicates(photos) if twins is None else twins
    rows, columns = np.array(links, int).reshape(-1, 2).T
    graph = coo_matrix((np.ones(len(rows)), (rows, columns)), shape=(len(photos),) * 2)
    return connected_components(graph, directed=False)[1]


def near_duplicates(photos: Sequence[LabelledPhoto]) -> list[tuple[int, int]]:
    """Return the pairs of photos that show the same thing, however it is turned or mirrored.

    All cards look alike from afar, so a card is known by where its insects lie.
    """
    by_layout = [row for row, photo in enumerate(photos) if len(photo.marks) >= _MIN_LAYOUT]
    by_look = [row for row, photo in enumerate(photos) if 0 < len(photo.marks) < _MIN_LAYOUT]
    return sorted(
        {
            *_alike(photos, by_layout, _layout, _SAME_LAYOUT),
            *same_patterns([boxes_of(photo.marks) for photo in photos]),
            *_alike(photos, by_look, _look, _SAME_LOOK),
        }
    )


def _alike(
    photos: Sequence[LabelledPhoto],
    rows: list[int],
    sketch: Callable[[LabelledPhoto], Floats],
    correlation: float,
) -> Iterator[tuple[int, int]]:
    progress = tqdm(rows, desc="comparing", unit="photo", leave=False, disable=None)
    details = {row: _detail(sketch(photos[row])) for row in progress}
    # Blank pictures are not pictures of one thing.
    rows = [row for row, detail in details.items() if np.linalg.norm(detail) > 0.01]
    if len(rows) < 2:
        return
    sketches = [details[row] / np.linalg.norm(details[row]) for row in rows]
    plain = np.reshape(sketches, (len(rows), -1))
    for turn in EXIF_TURNS.values():
        turned = np.array([turn.pixels(one).ravel() for one in sketches])
        pairs = correlated(plain, turned, correlation)
        yield from ((rows[min(pair)], rows[max(pair)]) for pair in pairs if pair[0] != pair[1])


def correlated(first: Floats, second: Floats, least: float) -> set[tuple[int, int]]:
    """Pairs of unit rows, without comparing every row of a large set with every other.

    Random planes sort the rows into bins, often enough for a pair to meet in one of them.
    """
    planes = max(0, int(np.log2(len(first) / _ROWS_A_BIN)))
    meets = (1 - np.arccos(least) / np.pi) ** planes
    rounds = int(np.ceil(np.log(_MISSED) / np.log(1 - meets))) if planes else 1
    rng, pairs = np.random.default_rng(0), set[tuple[int, int]]()
    for _ in range(rounds):
        normals = rng.standard_normal((first.shape[1], planes), np.float32)
        bins = [(rows @ normals > 0) @ (2 ** np.arange(planes)) for rows in (first, second)]
        for number in np.unique(bins[0]):
            ours, theirs = (np.flatnonzero(each == number) for each in bins)
            one, other = np.nonzero(first[ours] @ second[theirs].T >= least)
            pairs.update(zip(ours[one].tolist(), theirs[other].tolist(), strict=True))
    return pairs


def _detail(sketch: Floats) -> Floats:
    """What is left without the broad shapes that many photos share."""
    return sketch - cv2.GaussianBlur(sketch, (0, 0), 2)


def _look(photo: LabelledPhoto) -> Floats:
    pixels = photo.read()
    if photo.is_card:
        left, top, right, bottom = photo.marks[0].box.astype(int).clip(0)
        pixels = pixels[top : bottom + 1, left : right + 1]
    grey = cv2.cvtColor(resize(pixels, 4 * _LOOK_PX, 4 * _LOOK_PX), cv2.COLOR_BGR2GRAY)
    return resize(grey, _LOOK_PX, _LOOK_PX).astype(np.float32)


def _layout(photo: LabelledPhoto) -> Floats:
    spots = centres(boxes_of(photo.marks)) / upright_size(photo.path)
    cells = (np.arange(_LAYOUT_PX) + 0.5) / _LAYOUT_PX
    across, down = np.exp(-0.5 * ((cells - spots.T[..., None]) * _LAYOUT_PX / 0.7) ** 2)
    return (down.T @ across).astype(np.float32)
