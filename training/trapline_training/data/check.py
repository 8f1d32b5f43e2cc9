"""Say what a labelled set holds, and what is wrong with it."""

from collections import Counter
from typing import Any

from tqdm import tqdm

from trapline.errors import PhotoError, TraplineError
from trapline.text import printable
from trapline.vision.photo import read_photo
from trapline_training.data.folder import Finding, LabelledSet
from trapline_training.data.groups import group_numbers, near_duplicates
from trapline_training.data.labels import with_species
from trapline_training.data.species_file import species_files, with_species_files
from trapline_training.recipe import Recipe

FEW_EXAMPLES = 10


def inspect(found: LabelledSet) -> None:
    """Add what only decoding the photos shows. Those that cannot be decoded are taken out."""
    for photo in tqdm(found.photos, desc="decoding", unit="photo", leave=False, disable=None):
        try:
            read_photo(photo.path)
        except PhotoError as error:
            found.problems.append(Finding(photo.path, str(error)))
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
        with_species(own, photos, extend=True)
    except TraplineError as error:
        found.problems.append(Finding(found.folder, str(error)))
    for photo in photos:
        boxes = Counter(tuple(mark.box.round().tolist()) for mark in photo.marks)
        repeated = (f"the box {list(box)} is given {n} times" for box, n in boxes.items() if n > 1)
        found.doubts += [Finding(photo.path, text) for text in repeated]
    if 0 < (groups := len(set(group_numbers(photos, pairs)))) < len(photos):
        text = f"by their names and looks, the photos are of {groups} cards, cameras or insects"
        found.notes.append(Finding(found.folder, text))
    if few := sorted(label for label, count in found.boxes.items() if count < FEW_EXAMPLES):
        text = f"fewer than {FEW_EXAMPLES} examples, so expect poor results: {', '.join(few)}"
        found.notes.append(Finding(found.folder, text))


def summary(found: LabelledSet) -> dict[str, Any]:
    def lines(findings: list[Finding]) -> list[str]:
        return [f"{printable(file.relative_to(found.folder))}: {text}" for file, text in findings]

    return {
        "images": len(found.photos),
        "boxes": dict(found.boxes.most_common()),
        "problems": lines(sorted(found.problems + found.doubts)),
        "notes": lines(sorted(found.notes)),
        "formats": sorted(found.formats),
    }
