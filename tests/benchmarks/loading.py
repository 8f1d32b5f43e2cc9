"""Time how long a run takes to prepare the starter's cards. The target is 30 s on two cores.

python tests/benchmarks/loading.py

It uses all the cores, then half of them, and so on down to one.
"""

import os
import time
from pathlib import Path

from joblib.externals.loky import get_reusable_executor

from trapline.labels.folder import read_folders
from trapline.settings import load_settings
from trapline_training.cores import own_cores
from trapline_training.data.library import Library
from trapline_training.recipe import Recipe

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("TRAPLINE_DATA", ROOT.parent / "shared/data")).resolve()


def starter_cards():
    """Return the photos that the starter is made from, and its recipe."""
    sets = "greenhouse", "field", "no-insects", "phone-cards"
    photos = read_folders([DATA / one for one in sets])
    return photos, load_settings(Recipe, ROOT / "training/starter.toml")


if __name__ == "__main__":
    photos, recipe = starter_cards()
    cores = sorted(os.sched_getaffinity(0))
    while cores:
        os.sched_setaffinity(0, cores)
        start, own = time.perf_counter(), time.process_time()
        cards = len(Library(photos, recipe).cards)
        print(
            f"{cards} cards in {time.perf_counter() - start:.0f} s on {own_cores()} cores, "
            f"with {time.process_time() - own:.1f} s of work in the first process"
        )
        get_reusable_executor(reuse=True).shutdown()
        cores = cores[: len(cores) // 2]
