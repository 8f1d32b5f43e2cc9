"""How each command's time grows with its input, as a whole process.

python tests/benchmarks/commands.py [--cpu] [WORD...]

Words choose the commands that have them.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import timedelta, timezone
from pathlib import Path

import numpy as np
from pages import add_cards, count_crowded_card
from tabulate import tabulate

sys.path.append(str(Path(__file__).parents[1]))

from support.labelled_cards import write_cards
from support.simulated_trap import SimulatedTrap
from support.stored import store
from trapline import clock
from trapline.cameras.folder import FolderCamera
from trapline.ledger.corrections import Corrections
from trapline.store.database import open_store
from trapline.store.frames import mark_done
from trapline.store.outbox import Outbox
from trapline.vision.photo import encode_jpeg
from trapline_fleet.storage.database import Database

BLANK = encode_jpeg(np.full((64, 64, 3), 128, np.uint8))
# A child's peak memory begins at its parent's, so the parent must be small.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, sum(usage[:2]), usage.ru_maxrss / 1000)
sys.exit(status)
"""


def trap(folder, times):
    """3 cards: 6 weeks, 9,000 catches, 100 named"""
    if not (counted := folder.parent / "counted").exists():
        counted.mkdir()
        count_crowded_card(counted)
    shutil.copytree(counted, folder, dirs_exist_ok=True)
    (folder / "site.toml").write_text("[site]\nlatitude = 52.0\nlongitude = 4.2\n")
    with open_store(folder / "state") as db, db.atomic():
        add_cards(db, 3 * times - 1)
        named = db.execute("SELECT catch_id FROM crops LIMIT ?", [100 * times]).fetchall()
        Corrections(db, Outbox(db, "trap")).name([id_ for (id_,) in named], "thrips")


def season(folder, times):
    """2,000 photos, already counted"""
    (photos := folder / "photos").mkdir()
    now = clock.now()
    for number in range(2000 * times):
        (photos / f"{now - timedelta(minutes=number):%Y%m%dT%H%M%SZ}.jpg").write_bytes(BLANK)
    with open_store(folder / "state") as db, db.atomic():
        for frame in FolderCamera(photos, timezone.utc, lambda _: False, settle_s=0).poll():
            mark_done(db, frame.version, "ok")


def cards(folder, times):
    """4 labelled cards"""
    insects = {"whitefly": 12, "macrolophus": 4, "nesidiocoris": 4}
    write_cards(folder / "cards", range(4 * times), insects, lambda kind: kind)


def pictures(folder, times):
    """500 pictures in 10 classes"""
    rng = np.random.default_rng(0)
    for number in range(500 * times):
        (home := folder / f"pictures/kind{number % 10}").mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(256, size=(16, 16, 3), dtype=np.uint8).repeat(6, 0).repeat(6, 1)
        (home / f"{rng.bytes(8).hex()}.jpg").write_bytes(encode_jpeg(pixels))


def namesakes(folder, times):
    """100 folders, each with a labelled 1.jpg"""
    for number in range(100 * times):
        (home := folder / f"cameras/{number}").mkdir(parents=True)
        (home / "1.jpg").write_bytes(BLANK)
        (home / "1.txt").write_text("0 .5 .5 .2 .2")
        (home / "classes.txt").write_text("whitefly")


def fleet(folder, times):
    """20 traps, 90 days each"""
    start = clock.now() - timedelta(days=90)
    with closing(Database(str(folder / "trapline-fleet.db"), create=True)) as database:
        for number in range(20 * times):
            simulated = SimulatedTrap(f"trap-{number}", start).live(90, minutes=24 * 60)
            store(database, simulated.deliveries)


def frames(folder, times):
    """3 frames"""


def nothing(folder, times):
    """-"""


COMMANDS = {
    nothing: ["--help", "model show", "page"],
    trap: [
        "report --state state",
        "report --state state --json",
        "report --state state --csv",
        "report --state state --config site.toml --camtrap-dp out",
        "card --state state",
        "review --state state --out out",
        "check --state state --source photos",
    ],
    season: ["run --state state --source photos --until-done", "check --source photos"],
    cards: ["data check cards", "evaluate starter cards --vote 0 --out out"],
    pictures: ["data check pictures"],
    namesakes: ["data check cameras"],
    fleet: ["fleet", "fleet days", "fleet days --csv", "fleet days --json", "fleet cards --csv"],
    frames: ["simulate --frames {frames} --out out"],
}


def measure(arguments, folder, use_cpu):
    """Seconds, and the peak in megabytes."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    command = [sys.executable, "-c", LAUNCHER, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    # `check` may find this machine's clock or disk wanting.
    assert done.returncode == 0 or (done.returncode, done.stderr) == (1, ""), done.stderr
    wall_s, cpu_s, peak_mb = map(float, done.stdout.split())
    return cpu_s if use_cpu else wall_s, peak_mb


def rows(scratch, words, use_cpu):
    bare_s = min(measure(["-c", "pass"], scratch, use_cpu)[0] for _ in range(9))
    for build, commands in COMMANDS.items():
        commands = [one for one in commands if not words or set(words) & set(one.split())]
        for command in commands:
            results = []
            for times in (1, 10):
                if not (folder := scratch / f"{build.__name__}-{times}").exists():
                    folder.mkdir()
                    build(folder, times)
                arguments = ["-m", "trapline", *command.format(frames=3 * times).split()]
                # The small one twice, since the first fills the caches.
                runs = range(2 if times == 1 else 1)
                results.append(min(measure(arguments, folder, use_cpu) for _ in runs))
            (small_s, small_mb), (large_s, large_mb) = results
            name, memory = command.format(frames="N"), f"{small_mb:.0f}, {large_mb:.0f}"
            name = name.replace(" --state state", "").replace(" --config site.toml", "")
            yield f"`{name}`", build.__doc__, small_s / bare_s, large_s / small_s, memory


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    args = parser.parse_args()
    header = ["Command", "Small input", "Small / bare Python", "Tenfold / small", "Peaks, MB"]
    with tempfile.TemporaryDirectory() as scratch:
        table = list(rows(Path(scratch), args.words, args.cpu))
    print(tabulate(table, header, "github", floatfmt=".1f"))
