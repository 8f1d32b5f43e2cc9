"""What a page draws on a photo, and the table beside it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from trapline_fleet.plain.records import Box, Photo, close_ups

# A box is drawn at least this share of the picture wide, or a whitefly's would be lost on a phone.
_SMALLEST_BOX = 0.014
_MARGIN_PX = 2
_COLOURS = 5


class Shape(NamedTuple):
    """The boxes of all insects that are drawn alike, as one SVG path."""

    style: str
    path: str


class Marked(NamedTuple):
    photo: Photo
    shapes: list[Shape]
    # The rows of the unnamed insects that have a close-up, and whether each is new. New come first.
    unnamed: list[tuple[int, bool]]


class Row(NamedTuple):
    # None for the insects that have no name.
    label: str | None
    style: str
    on_card: int
    new: int


def marked(photo: Photo, new: Collection[int], labels: Sequence[str]) -> Marked:
    boxes, is_new = defaultdict(list), set(new).__contains__
    for row, mark in enumerate(photo.marks):
        boxes[_style(mark.label, labels) if is_new(row) else "old"].append(mark.box)
    least = _SMALLEST_BOX * max(photo.size)
    shapes = [Shape(style, _path(some, least)) for style, some in boxes.items()]
    shapes.sort(key=lambda shape: shape.style != "old")
    unnamed = [(row, is_new(row)) for row in close_ups(photo.marks)]
    return Marked(photo, shapes, sorted(unnamed, key=lambda one: not one[1]))


def table_of(
    photos: Sequence[Photo], new: Sequence[Collection[int]], labels: Sequence[str]
) -> list[Row]:
    on_card = Counter(mark.label for photo in photos for mark in photo.marks)
    landed = Counter(
        photo.marks[row].label for photo, rows in zip(photos, new, strict=True) for row in rows
    )
    return [Row(one, _style(one, labels), on_card[one], landed[one]) for one in (*labels, None)]


def _style(label: str | None, labels: Sequence[str]) -> str:
    return "unnamed" if label is None else f"species-{labels.index(label) % _COLOURS}"


def _path(boxes: Iterable[Box], least: float) -> str:
    steps = []
    for left, top, right, bottom in boxes:
        width, height = (max(least, side + 2 * _MARGIN_PX) for side in (right - left, bottom - top))
        x, y = (left + right - width) / 2, (top + bottom - height) / 2
        steps.append(f"M{x:.0f} {y:.0f}h{width:.0f}v{height:.0f}h-{width:.0f}z")
    return "".join(steps)
