"""`trapline teach`"""

from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

import numpy as np

from trapline.bundle import STARTER, TAUGHT, load_bundle
from trapline.cli import SUCCESS
from trapline.errors import ConfigError
from trapline.labels.folder import refuse_inside
from trapline.labels.teaching import gather_examples
from trapline.text import Cell, one_line, print_table, printable
from trapline.vision.model import Model
from trapline.vision.results import DEBRIS
from trapline.vision.teaching.bundles import (
    check_out,
    taught_examples,
    taught_pictures,
    write_taught_bundle,
)
from trapline.vision.teaching.learner import learn
from trapline.vision.teaching.lessons import Lesson

_LISTED = 10


def teach(args: Namespace) -> int:
    base = load_bundle(args.model or STARTER)
    refuse_inside(args.out, args.data)
    check_out(args.out)
    gathered = gather_examples(args.data, Model(base.folder))
    # A picture that is given again takes its new label.
    by_picture = {one.picture: one for one in (*taught_examples(base), *gathered.examples)}
    examples = list(by_picture.values())
    _refuse_loss(args.out, by_picture.keys())
    earlier, given = base.manifest.taught, {one.label for one in gathered.examples}
    lessons = learn(
        examples,
        np.concatenate(gathered.unnamed),
        list(gathered.species.values()),
        unproven=[label for label in (earlier.guessed if earlier else ()) if label not in given],
    )
    manifest = write_taught_bundle(base.folder, examples, lessons, args.out)

    progress = {label: one for label, one in lessons.progress.items() if label != DEBRIS}
    rows: list[list[Cell]] = [
        [label, one.examples, one.right, one.wrong, "counted" if one.reliable else "only guessed"]
        for label, one in progress.items()
    ]
    print_table(["species", "examples", "right", "wrong", "result"], rows)
    print()
    for lesson in lessons.each:
        if lesson.species.label != DEBRIS:
            _print_advice(lesson, gathered.sources)
    counted = ", ".join(manifest.counted_labels)
    print()
    print(one_line(f"{manifest.model_id} is in {printable(args.out)}; it counts {counted}"))
    return SUCCESS


def _refuse_loss(out: Path, kept: Collection[bytes]) -> None:
    earlier = taught_pictures(load_bundle(out)) if (out / TAUGHT).is_file() else []
    if lost := sum(not said["unboxed"] and picture not in kept for said, picture in earlier):
        raise ConfigError(
            f"{out} holds {lost} examples that are not in the data; to keep them add "
            f"`--model {out}`, and otherwise write to a new folder"
        )


def _print_advice(lesson: Lesson, sources: dict[bytes, str]) -> None:
    print(one_line(f"{lesson.species.label}: {lesson.progress.advice}"))
    confused = [one for one in lesson.confused if one.picture in sources]
    for one in confused[:_LISTED]:
        kind = "no label" if one.unboxed else "wrong"
        print(one_line(f"  {kind}: {sources[one.picture]}"))
    if len(confused) > _LISTED:
        print(f"  and {len(confused) - _LISTED} more")
