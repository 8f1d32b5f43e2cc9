"""How each command's time grows with its input, as a whole process. It takes under three minutes.

python tests/benchmarks/commands.py [--cpu] [--inputs DIR] [WORD...]

Words choose the commands that have them. `--inputs` keeps the inputs in a folder for next time.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import command_inputs as inputs
from tabulate import tabulate
from tqdm import tqdm

# A child's peak memory begins at its parent's, so the parent must be small.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, sum(usage[:2]), usage.ru_maxrss / 1000)
sys.exit(status)
"""
# The commands run in this order, and some use what an earlier one wrote.
COMMANDS = {
    inputs.nothing: ["--help", "model show", "page"],
    inputs.trap: [
        "report --state state",
        "report --state state --csv",
        "report --state state --catches",
        "report --state state --config site.toml --camtrap-dp out",
        "review --state state --out out",
        "check --state state --source photos",
        "card --state state",
        "card new --state state",
        "card undo --state state",
    ],
    inputs.season: ["run --state state --source photos --until-done", "check --source photos"],
    inputs.cards: ["data check cards", "evaluate starter cards --vote 0 --out out"],
    inputs.examples: [
        "teach cards --out taught",
        "model install taught --state state",
        "count cards --model taught --crops out",
    ],
    inputs.pictures: ["data check pictures"],
    inputs.namesakes: ["data check cameras"],
    inputs.fleet: [
        "fleet",
        "fleet days --csv",
        "fleet cards --json",
        "fleet report --out report.html",
    ],
    inputs.frames: [
        "simulate --frames {frames} --out out",
        "simulate --frames {frames} --outdoors --out out",
    ],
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


def input_folder(scratch, build, times):
    if not (folder := scratch / f"{build.__name__}-{times}").exists():
        folder.mkdir()
        build(folder, times)
    return folder


def rows(scratch, words, use_cpu):
    bare_s = min(measure(["-c", "pass"], scratch, use_cpu)[0] for _ in range(9))
    for build, commands in COMMANDS.items():
        for command in (one for one in commands if not words or set(words) & set(one.split())):
            (small_s, small_mb), (large_s, large_mb) = (
                measure(
                    ["-m", "trapline", *command.format(frames=3 * times).split()],
                    input_folder(scratch, build, times),
                    use_cpu,
                )
                for times in ((1, 1) if build is inputs.nothing else (1, 10))
            )
            name, memory = command.format(frames="N"), f"{small_mb:.0f}, {large_mb:.0f}"
            name = name.replace(" --state state", "").replace(" --config site.toml", "")
            yield f"`{name}`", build.__doc__, small_s, small_s / bare_s, large_s / small_s, memory


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--inputs", type=Path, metavar="DIR")
    args = parser.parse_args()
    header = [
        "Command",
        "Small input",
        "Seconds",
        "Over bare Python",
        "Tenfold / small",
        "Peaks, MB",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (args.inputs or Path(scratch)).resolve()).mkdir(exist_ok=True)
        table = list(tqdm(rows(folder, args.words, args.cpu), unit="command", disable=None))
    print(tabulate(table, header, "github", floatfmt=".1f"))
