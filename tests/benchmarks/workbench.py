"""Train on the real greenhouse cards as a user would, and score on cards that were left out.

python tests/benchmarks/workbench.py runs/workbench [TRIAL...]
"""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

# Nothing of the workstation is imported: ultralytics would leave the commands one thread.
DATA = Path(os.environ.get("TRAPLINE_DATA", Path(__file__).parents[3] / "shared/data")).resolve()
LEFT_OUT = ["1000.*", "1025.*", "1113.*", "1238.*"]
STRANGERS = ("trap-crops", "other-species")
BORROWED = '[detector]\nmodel = "starter"\n'
# The share of the labels that is deleted, and the config. None has the by-catch's labels.
TRIALS = {
    "quick": (0, ""),
    "all-labels": (0, BORROWED),
    "missed-labels": (0.3, BORROWED),
    "linear-head": (0, BORROWED + '[classifier]\nhead = "linear"\nlogit_adjustment = 0\n'),
}


def trapline(*arguments):
    command = [sys.executable, "-m", "trapline", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=sys.stderr)


def copy_cards(target, deleted):
    rng = random.Random(0)
    shutil.copytree(
        DATA / "greenhouse/images", target, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    target.chmod(0o755)
    for path in sorted((DATA / "greenhouse/annotations").iterdir()):
        tree = ElementTree.parse(path)
        for thing in tree.findall("object"):
            if rng.random() < deleted:
                tree.getroot().remove(thing)
        tree.write(target / path.name)


def trial(folder, deleted, config):
    copy_cards(folder / "cards", deleted)
    (folder / "config.toml").write_text(config)
    options = "--preset=quick", f"--config={folder}/config.toml", f"--out={folder}/run"
    start = time.perf_counter()
    trapline("train", folder / "cards", *options, *(f"--leave-out={one}" for one in LEFT_OUT))
    trapline("export", folder / "run", "--out", folder / "bundle")
    minutes = (time.perf_counter() - start) / 60

    # Scored against every label, the by-catch's too.
    (test := folder / "test").mkdir(exist_ok=True)
    for path in (path for one in LEFT_OUT for path in (DATA / "greenhouse").rglob(one)):
        shutil.copyfile(path, test / path.name)
    header, *rows = (DATA / "greenhouse/bycatch.csv").read_text().splitlines()
    shown = [row for row in rows if (test / row.split(",")[0]).exists()]
    (test / "bycatch.csv").write_text("\n".join([header, *shown]))
    strangers = (f"--strangers={DATA}/strangers/{name}" for name in STRANGERS)
    trapline("evaluate", folder / "bundle", test, "--vote=0", f"--out={folder}", *strangers)
    report = json.loads((folder / "report.json").read_text())
    cards, *others = report["cards"], *list(report["strangers"].values())[-len(STRANGERS) :]
    shares = [cards[key] for key in ("named_right", "known_abstained", "names_wrong")]
    shares += [cards["strangers_reported"], cards["strangers_named"], *(o["named"] for o in others)]
    counts = (f"{share['count']} of {share['of']}" for share in shares)
    return [f"{minutes:.1f}", f"{cards['named_f1']['value']:.3f}", *counts]


if __name__ == "__main__":
    print("Trial | Minutes | Named F1 | Known named | Known abstained on | Names wrong |", end=" ")
    print("By-catch reported | By-catch named |", " | ".join(f"{one} named" for one in STRANGERS))
    for name in sys.argv[2:] or TRIALS:
        print(name, *trial(Path(sys.argv[1], name), *TRIALS[name]), sep=" | ", flush=True)
