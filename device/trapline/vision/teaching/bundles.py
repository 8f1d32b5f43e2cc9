"""Write a taught bundle, and read what one was taught."""

import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from trapline.arrays import Floats
from trapline.bundle import (
    MANIFEST,
    MAX_BYTES,
    STARTER,
    TAUGHT,
    TAUGHT_FORMAT_VERSION,
    Bundle,
    Manifest,
    TaughtSpec,
    bundle_files,
    load_bundle,
)
from trapline.errors import BundleError, ConfigError, PhotoError
from trapline.files import make_folder, write_whole
from trapline.packing import pack, unpack
from trapline.vision.results import DEBRIS
from trapline.vision.teaching.examples import Example
from trapline.vision.teaching.features import describe_pictures
from trapline.vision.teaching.learner import learn
from trapline.vision.teaching.lessons import Lessons

_SAID = [one.name for one in fields(Example) if one.name not in ("features", "picture")]


def write_taught_bundle(
    base: Path | None, examples: Sequence[Example], lessons: Lessons, out: Path
) -> Manifest:
    """Write the base's networks with these lessons, in place of any that it had."""
    bundle = load_bundle(base or STARTER)
    check_out(out)
    taught = pack(
        lessons=np.frombuffer(lessons.to_bytes(), np.uint8),
        said=np.frombuffer(
            json.dumps([{key: getattr(one, key) for key in _SAID} for one in examples]).encode(),
            np.uint8,
        ),
        pictures=np.frombuffer(b"".join(one.picture for one in examples), np.uint8),
        sizes=np.array([len(one.picture) for one in examples], int),
    )
    spec = TaughtSpec(
        sha256=hashlib.sha256(taught).hexdigest(),
        species=tuple(one.species for one in lessons.each if one.species.label != DEBRIS),
        counted=tuple(one.label for one in lessons.counted),
    )
    manifest = bundle.manifest.model_copy(
        update={"format_version": TAUGHT_FORMAT_VERSION, "taught": spec}
    )
    made = {TAUGHT: taught, MANIFEST: f"{manifest.model_dump_json(indent=2)}\n".encode()}
    names = bundle_files(manifest)
    files = {name: made.get(name) or (bundle.folder / name).read_bytes() for name in names}
    if sum(map(len, files.values())) > MAX_BYTES:
        raise BundleError("there are too many examples: the limit is 1 GB a bundle")
    make_folder(out)
    for name, data in files.items():
        write_whole(out / name, data)
    return manifest


def check_out(out: Path) -> None:
    """Refuse to write over anything but an earlier taught bundle."""
    if out.is_file() or (out.is_dir() and any(out.iterdir()) and not (out / TAUGHT).is_file()):
        raise ConfigError(f"{out} holds something else; give an empty or a new folder")


def taught_pictures(bundle: Bundle) -> list[tuple[dict[str, Any], bytes]]:
    """Return what was said of each of a bundle's examples, and its picture."""
    if bundle.manifest.taught is None:
        return []
    with _contents(bundle) as stored:
        parts = np.split(stored["pictures"], stored["sizes"].cumsum())[:-1]
        said = json.loads(stored["said"].tobytes())
        rows = zip(said, parts, strict=True)
        return [({key: one[key] for key in _SAID}, part.tobytes()) for one, part in rows]


def taught_examples(bundle: Bundle) -> list[Example]:
    """Return a bundle's examples, with this release's features."""
    pairs = taught_pictures(bundle)
    with _reading(bundle):
        rows = zip(pairs, describe_pictures([picture for _, picture in pairs]), strict=True)
    return [Example(features=row, picture=picture, **said) for (said, picture), row in rows]


def taught_lessons(bundle: Bundle) -> Lessons | None:
    """Return a bundle's lessons. If another release learned them, they are learned again."""
    if bundle.manifest.taught is None:
        return None
    with _contents(bundle) as stored:
        lessons = Lessons.from_bytes(stored["lessons"].tobytes())
    spec = bundle.manifest.taught
    return lessons or learn(taught_examples(bundle), None, spec.species, spec.counted, spec.guessed)


@contextmanager
def _contents(bundle: Bundle) -> Iterator[dict[str, Floats]]:
    with _reading(bundle):
        yield unpack((bundle.folder / TAUGHT).read_bytes())


@contextmanager
def _reading(bundle: Bundle) -> Iterator[None]:
    path = bundle.folder / TAUGHT
    try:
        yield
    except (zlib.error, BadZipFile, LookupError, TypeError, ValueError, PhotoError) as error:
        raise BundleError(f"{path} cannot be read ({error}); teach the bundle again") from error
