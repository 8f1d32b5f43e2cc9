import numpy as np
import pytest
from filelock import FileLock

from support.labelled_cards import TINY, write_cards
from trapline.cli import main


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Five cards on which every insect has a label."""
    insects = {"whitefly": 5, "macrolophus": 5, "fly": 5}
    folder = tmp_path_factory.mktemp("labelled")
    return write_cards(
        folder, range(5), insects, lambda kind: "insect" if kind == "fly" else kind, (960, 640)
    )


@pytest.fixture(scope="session")
def careless(tmp_path_factory, worker_id):
    """`cards`, with no by-catch labelled and 30% of the pests missed, their `run` and `bundle`."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "careless"
    with FileLock(f"{folder}.lock"):
        if not (folder / "bundle/manifest.json").exists():
            folder.mkdir(exist_ok=True)
            rng, labels = np.random.default_rng(0), {"whitefly": "WF", "macrolophus": "<b>$MR$"}
            insects = {"whitefly": 10, "macrolophus": 6, "fly": 4}
            write_cards(
                folder / "cards", range(6), insects, lambda k: rng.random() > 0.3 and labels.get(k)
            )
            (folder / "cards/species.csv").write_text("label,name,role\nWF,whitefly,pest\n")
            (folder / "tiny.toml").write_text(TINY)
            options = f"--config={folder}/tiny.toml", "--detector=starter", f"--out={folder}/run"
            assert main(["train", str(folder / "cards"), *options]) == 0
            assert main(["export", str(folder / "run"), f"--out={folder}/bundle"]) == 0
    return folder
