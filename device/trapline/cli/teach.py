"""`trapline teach`"""

from argparse import Namespace

import numpy as np

from trapline.bundle import STARTER, load_bundle
from trapline.cli import SUCCESS
from trapline.labels.folder import refuse_inside
from trapline.labels.teaching import gather_examples
from trapline.text import Cell, one_line, print_table, printable
from trapline.vision.model import Model
from trapline.vision.teaching.bundles import check_out, taught_examples, write_taught_bundle
from trapline.vision.teaching.examples import DEBRIS
from trapline.vision.teaching.learner import learn


def teach(args: Namespace) -> int:
    base = load_bundle(args.model or STARTER)
    refuse_inside(args.out, args.data)
    check_out(args.out, base.folder)
    gathered = gather_examples(args.data, Model(base.folder))
    # A picture that is given again takes its new label.
    by_picture = {one.picture: one for one in (*taught_examples(base), *gathered.examples)}
    examples = list(by_picture.values())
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
    for label, one in progress.items():
        print(one_line(f"{label}: {one.advice}"))
    counted = ", ".join(manifest.counted_labels)
    print()
    print(one_line(f"{manifest.model_id} is in {printable(args.out)}; it counts {counted}"))
    return SUCCESS
