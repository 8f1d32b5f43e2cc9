"""Time counting against `cv2.imread` of the same files. Run it on an idle Linux machine.

python tests/benchmarks/speed.py FOLDER...
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import cv2
from measuring import peak_mb

from trapline import Counter
from trapline.files import find_photos

REPEATS = 5
# The process reports its own peak: the figure that a parent gets includes the parent's.
MEASURED = (
    "import sys; from trapline.cli import main; status = main(sys.argv[1:]); "
    "print(open('/proc/self/status').read()); sys.exit(status)"
)


def seconds(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def command(*arguments):
    """Return a command's seconds and its peak memory in MB."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", MEASURED, *arguments], capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start, peak_mb(done.stdout)


def benchmark(folder, counter):
    photos = find_photos(folder)
    counter.count(photos[0])
    reads, ratios = [], []
    for photo in photos:
        pairs = [
            (seconds(cv2.imread, str(photo)), seconds(counter.count, photo)) for _ in range(REPEATS)
        ]
        read_s, count_s = map(median, zip(*pairs, strict=True))
        reads.append(read_s)
        ratios.append(count_s / read_s)
    print(f"{folder}: {len(photos)} photos; cv2.imread takes {median(reads) * 1000:.0f} ms")
    print(f"  Counter.count, warm: median {median(ratios):.1f} x, worst {max(ratios):.1f} x")

    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        for name, decode_s, arguments in (
            ("count, one photo", reads[0], ["count", photos[0]]),
            ("count, the folder", sum(reads), ["count", folder]),
            ("count --annotate", sum(reads), ["count", folder, "--annotate", out]),
            ("run", sum(reads), ["run", "--source", folder, "--state", out, "--until-done"]),
        ):
            took_s, memory_mb = command(*arguments)
            print(f"  {name}, whole process: {took_s / decode_s:.1f} x, {memory_mb:.0f} MB")
            shutil.rmtree(out, ignore_errors=True)


if __name__ == "__main__":
    starter = Counter()
    for argument in sys.argv[1:]:
        benchmark(Path(argument), starter)
