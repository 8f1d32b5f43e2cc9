"""Time how long a run takes to prepare the starter's cards. The target is 30 s on two cores.

python tests/benchmarks/loading.py
"""

import os
import time
from pathlib import Path

from trapline.labels.folder import read_folders
from trapline.settings import load_settings
from trapline_training.cores import own_cores
from trapline_training.data.library import Library
from trapline_training.recipe import Recipe

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("TRAPLINE_DATA", ROOT.parent / "shared/data")).resolve()

if __name__ == "__main__":
    photos = read_folders(
        [DATA / one for one in ("greenhouse", "field", "no-insects", "phone-cards")]
    )
    recipe = load_settings(Recipe, ROOT / "training/starter.toml")
    start = time.perf_counter()
    cards = len(Library(photos, recipe).cards)
    print(f"{cards} cards in {time.perf_counter() - start:.0f} s on {own_cores()} cores")
