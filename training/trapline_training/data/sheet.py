"""A contact sheet: a row of crops for each label."""

import collections
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from trapline.arrays import Pixels
from trapline.files import make_folder, write_whole
from trapline.labels.classes import PICTURE_MARGIN
from trapline.labels.photos import LabelledPhoto, Mark
from trapline.text import one_line
from trapline.vision.boxes import centres, lengths
from trapline.vision.crop import crop
from trapline.vision.photo import encode_jpeg

_CELL_PX, _TITLE_PX, _COLUMNS = 96, 24, 16
_MARGIN = 1.5
# JPEG's height is limited.
_MOST_ROWS = 500


def write_sheet(photos: Sequence[LabelledPhoto], path: Path) -> None:
    """The crops are spread over the photos, so that one with misplaced boxes shows."""
    by_label = collections.defaultdict(list)
    for photo in photos:
        for mark in photo.marks:
            by_label[mark.label].append((photo, mark))
    labels = sorted(by_label, key=lambda label: -len(by_label[label]))[:_MOST_ROWS]
    most = _COLUMNS * (4 if len(labels) <= 8 else 1)
    places: dict[LabelledPhoto, list[tuple[Mark, int, int]]] = collections.defaultdict(list)
    titles, top = [], 0
    for label in labels:
        marks = by_label[label]
        shown = np.linspace(0, len(marks) - 1, min(most, len(marks))).astype(int)
        titles.append((top, f"{one_line(label)}: {len(marks)}"))
        for cell, (photo, mark) in enumerate(marks[index] for index in shown):
            row, column = divmod(cell, _COLUMNS)
            places[photo].append((mark, column * _CELL_PX, top + _TITLE_PX + row * _CELL_PX))
        top += _TITLE_PX + (row + 1) * _CELL_PX

    canvas = Image.new("RGB", (_COLUMNS * _CELL_PX, top), "white")
    font = ImageFont.truetype(str(findfont("DejaVu Sans")), 16)
    for top, title in titles:
        ImageDraw.Draw(canvas).text((4, top + 3), title, "black", font)
    sheet = np.array(canvas)
    for photo, cells in places.items():
        pixels = photo.read()
        for mark, x, y in cells:
            sheet[y + 1 : y + _CELL_PX, x + 1 : x + _CELL_PX] = _cell(pixels, mark, photo.is_card)
    make_folder(path.parent)
    write_whole(path, encode_jpeg(sheet))


def _cell(pixels: Pixels, mark: Mark, boxed: bool) -> Pixels:
    side = _CELL_PX - 1
    cell = crop(pixels, mark.box, side, _MARGIN if boxed else PICTURE_MARGIN)
    if boxed:
        corners = (mark.box.reshape(2, 2) - centres(mark.box)) / (_MARGIN * lengths(mark.box))
        first, last = ((corners + 0.5) * side).astype(int).tolist()
        cv2.rectangle(cell, first, last, (255, 0, 255))
    return cell
