"""Say what a labelled set holds, and what is wrong with it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from trapline.arrays import Pixels
from trapline.bundle import DetectorSpec
from trapline.errors import PhotoError, TraplineError
from trapline.files import natural_key
from trapline.labels.findings import Finding, LabelledSet
from trapline.labels.photos import CROWD, LabelledPhoto
from trapline.labels.species import species_files
from trapline.text import printable
from trapline.vision.boxes import PART_INSIDE, areas, intersection
from trapline.vision.distance import judge_distance
from trapline.vision.framing import frame_card
from trapline.vision.photo import read_photo
from trapline.vision.quality import judge
from trapline_training.data.groups import group_numbers, near_duplicates
from trapline_training.data.labels import Vocabulary, with_species
from trapline_training.data.species_file import with_species_files
from trapline_training.recipe import DetectorRecipe, Recipe
from trapline_training.scoring import boxes_of

FEW_EXAMPLES = 10
_NEARLY_ALL = 0.8
# One or two insects may lie on others by chance.
_MIN_NESTED = 3


def inspect(found: LabelledSet) -> None:
    """Add what only decoding the photos shows. Those that cannot be decoded are taken out."""
    for photo in tqdm(found.photos, desc="decoding", unit="photo", leave=False, disable=None):
        try:
            pixels = read_photo(photo.path)
        except PhotoError as error:
            found.problems.append(Finding(photo.path, str(error)))
            continue
        if photo.is_card and (cause := _why_unusable(photo, pixels)):
            text = f"a trap would refuse it as unusable ({cause}), and count nothing on it"
            found.notes.append(Finding(photo.path, text))
    broken = {problem.file for problem in found.problems}
    photos = found.photos = [photo for photo in found.photos if photo.path not in broken]
    pairs = near_duplicates(photos)
    twins = {photos[later]: photos[earlier] for earlier, later in reversed(pairs)}
    for first, second in twins.items():
        twin = f"it is a near-duplicate of {second.path.relative_to(found.folder)}"
        if first.is_card or first.marks[0].label == second.marks[0].label:
            found.notes.append(Finding(first.path, f"{twin}, so no split parts them"))
        else:
            found.doubts.append(Finding(first.path, f"{twin}, which is in another class"))
    try:
        own = with_species_files(Recipe(), species_files([found.folder]))
        Vocabulary(with_species(own, photos, extend=True))
    except TraplineError as error:
        found.problems.append(Finding(found.folder, str(error)))
    for photo in photos:
        boxes = Counter(tuple(mark.box.round().tolist()) for mark in photo.marks)
        repeated = (f"the box {list(box)} is given {n} times" for box, n in boxes.items() if n > 1)
        found.doubts += [Finding(photo.path, text) for text in repeated]
    if 0 < (groups := len(set(group_numbers(photos, pairs)))) < len(photos):
        text = f"by their names and looks, the photos are of {groups} cards, cameras or insects"
        found.notes.append(Finding(found.folder, text))
    found.notes += [Finding(found.folder, text) for text in _nested_classes(photos)]
    if few := sorted(k for k, count in found.boxes.items() if count < FEW_EXAMPLES and k != CROWD):
        text = f"fewer than {FEW_EXAMPLES} examples, so expect poor results: {', '.join(few)}"
        found.notes.append(Finding(found.folder, text))


def _why_unusable(photo: LabelledPhoto, pixels: Pixels) -> str | None:
    """Judge a card as the trap does, with its labels in place of the detector's boxes."""
    framing = frame_card(pixels, DetectorSpec.model_construct(**DetectorRecipe().scan))
    scan, (_, window, scale) = framing.viewport.scan(pixels), framing.viewport[:3]
    if (quality := judge(scan, scale, framing.outlines_in(scan))) != "ok":
        return quality
    boxes = boxes_of(photo.marks) - window[:2] * 2
    quality = judge_distance(scan, framing, boxes[framing.on_card(boxes)])
    # Only a thumbnail reads as blurred for its size.
    return {"ok": None, "blurred": "too small"}.get(quality, quality)


def _nested_classes(photos: Sequence[LabelledPhoto]) -> Iterator[str]:
    """Describe each class whose boxes nearly all lie inside boxes of other classes."""
    totals: Counter[str] = Counter()
    hosts: dict[str, Counter[str]] = defaultdict(Counter)
    for photo in photos:
        marks = [mark for mark in photo.marks if mark.label != CROWD]
        boxes, labels = boxes_of(marks), np.array([mark.label for mark in marks])
        totals.update(mark.label for mark in marks)
        for label in {mark.label for mark in marks}:
            others, names = boxes[labels != label], labels[labels != label]
            for box in boxes[labels == label]:
                around = names[intersection(box, others) >= PART_INSIDE * areas(box)]
                hosts[label].update(around[:1].tolist())
    for label, around_it in sorted(hosts.items()):
        if (inside := around_it.total()) >= max(_MIN_NESTED, _NEARLY_ALL * totals[label]):
            yield (
                f"{inside} of the {totals[label]} {label} boxes lie inside "
                f"{' or '.join(sorted(around_it))} boxes. If they mark a part or a trait, remove "
                "them: each box is learned as an insect of its own"
            )


def _reading_order(finding: Finding) -> tuple[object, ...]:
    """Order findings by file, then by line, and then by their text with its numbers as numbers."""
    line = re.search(r"\bline (\d+)", finding.text)
    return finding.file, int(line[1]) if line else 0, natural_key(finding.text)


def summary(found: LabelledSet) -> dict[str, Any]:
    def lines(findings: list[Finding]) -> list[str]:
        ordered = sorted(findings, key=_reading_order)
        return [f"{printable(file.relative_to(found.folder))}: {text}" for file, text in ordered]

    return {
        "images": len(found.photos),
        "boxes": dict(found.boxes.most_common()),
        "problems": lines(found.problems + found.doubts),
        "notes": lines(found.notes + found.unused),
        "formats": sorted(found.formats),
    }
