"""Run one contender in a process of its own, so that its memory and threads are its own."""

import json
import sys
import time
from importlib import import_module
from pathlib import Path
from statistics import median

from measuring import own_peak_mb

name, folder, options, photos, repeats = json.load(sys.stdin)
count = import_module(f"peers.{name}").load(Path(folder), **options)
if repeats > 1:
    count(photos[0])
results = []
for photo in photos:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        insects = count(photo)
        seconds.append(time.perf_counter() - start)
    results.append({"insects": insects, "seconds": median(seconds), "peak_mb": own_peak_mb()})
print("\n" + json.dumps(results))
