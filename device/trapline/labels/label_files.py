"""Read a folder's label files, pair them with photos, and report all in them that is not used."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath

from trapline.labels.findings import Finding, LabelledSet
from trapline.labels.formats import read_label_file
from trapline.labels.formats.class_names import ClassNames
from trapline.labels.formats.entry import Entry
from trapline.labels.pairing import Album, decoded, may_be_one_photo
from trapline.labels.photos import DataError
from trapline.labels.species import SPECIES_FILE

_MAY_HOLD_LABELS = (".json", ".jsonl", ".ndjson", ".xml", ".labels", ".xlsx", ".xls", ".ods")
_EXAMPLES = 5

# Each photo's entries, with the files that they come from.
Paired = dict[Path, list[tuple[Path, Entry]]]


def read_label_files(found: LabelledSet, album: Album, files: Sequence[Path]) -> Paired:
    class_names, read = ClassNames(files), []
    paired: Paired = defaultdict(list)
    for file in (file for file in files if file.name.lower() != SPECIES_FILE):
        faults: list[str] = []
        try:
            entries = read_label_file(file, class_names, faults)
            if entries is None and _may_hold_labels(file, album):
                found.unread.append(file)
            for entry in entries or ():
                read.append((file, entry))
                _pair(found, paired, album, file, entry)
        except DataError as error:
            faults.append(str(error))
        found.problems += [Finding(file, text) for text in faults]
    found.tagged = [file for file, entry in read if entry.tags]
    found.unused += _unused(read)
    text = "it is in no known label format, and is not used"
    found.unused += [Finding(file, text) for file in found.unread]
    return paired


def _may_hold_labels(file: Path, album: Album) -> bool:
    suffix = file.suffix.lower()
    return suffix in _MAY_HOLD_LABELS or (suffix == ".txt" and bool(album.find([str(file)], file)))


def _pair(found: LabelledSet, paired: Paired, album: Album, file: Path, entry: Entry) -> None:
    # A photo's own label file does not tell the photo's ending.
    stated = PureWindowsPath(decoded(entry.names[0]))
    name = stated.stem if entry.own_file else stated.name
    try:
        photo, doubt = album.find(entry.names, file), ""
    except DataError as error:
        photo, doubt = None, str(error)
    # Such as an empty list of photos.
    if not (photo or doubt or entry.marks or entry.faults):
        return
    found.formats.add(entry.format)
    found.boxes.update(mark.label for mark in entry.marks)
    name = photo.name if photo else name
    found.problems += [Finding(file, f"{name}: {text}") for text in entry.faults]
    found.notes += [Finding(file, f"{name}: {text}") for text in entry.notes]
    where = f"{entry.place}: " if entry.place else ""
    if not photo:
        found.problems.append(Finding(file, where + (doubt or f"the photo {name!r} is missing")))
    elif entry.is_labelled:
        own = entry.names[0]
        others = (other.names[0] for source, other in paired[photo] if source == file)
        if rival := next((other for other in others if not may_be_one_photo(other, own)), None):
            text = f"{where}both {own} and {rival} fit {photo}; the photo of one is missing"
            found.problems.append(Finding(file, text))
        paired[photo].append((file, entry))


def _unused(read: list[tuple[Path, Entry]]) -> Iterable[Finding]:
    """Report each kind of thing once, at the first file that has it."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    files: dict[str, dict[Path, None]] = defaultdict(dict)
    for file, entry in read:
        tags = [("what is said of whole photos", tag) for tag in entry.tags]
        for what, value in [*tags, *((f"the shapes' {k!r}", v) for k, v in entry.unused)]:
            values[what][value[:40]] = files[what][file] = None
    for what, (first, *others) in files.items():
        examples = ", ".join(list(values[what])[:_EXAMPLES])
        more = f", here or in {len(others)} more files" if others else ""
        yield Finding(first, f"{what} ({examples}) is not used{more}")
