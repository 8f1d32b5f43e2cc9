"""Measure what a running trap costs between captures, and its memory. It needs Linux.

python tests/benchmarks/running.py [idle] [memory] [--keep FOLDER] [--seconds N]
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import timezone
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

sys.path.append(str(Path(__file__).parents[1]))

import cv2
from frames import frames_of

from support.broker import Broker, free_port, wait_until
from support.scenes import photo, scatter
from trapline.cameras.folder import FolderCamera
from trapline.store.database import open_store
from trapline.store.frames import mark_done

COUNTED_PHOTOS = 5000


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def snapshot_camera(path):
    """Serve a photo as a network camera does, and yield its address."""
    handler = partial(QuietHandler, directory=path.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{path.name}"
        server.shutdown()


@contextmanager
def trap(state, source, *options, interval_s=600):
    """Run a trap with its page, and yield its process, its page's address and its frame count."""
    state.mkdir(exist_ok=True)
    address, config, log = f"127.0.0.1:{free_port()}", state / "trap.toml", state / "log"
    camera = f"source = {json.dumps(str(source))}\nwarm_up_s = 0\ninterval_s = {interval_s}"
    config.write_text(f'[camera]\n{camera}\n[web]\nlisten = "{address}"\n')
    command = [sys.executable, "-m", "trapline", "run", "--config", config, "--state", state]
    command += ["--trap-id", state.name, *options]
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as process:
        try:
            counted = re.compile(r"\dZ(\.jpg)?: ")
            yield process, f"http://{address}/", lambda: len(counted.findall(log.read_text()))
        finally:
            process.terminate()


def family(pid):
    """Return a process and all that it has started."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(one for path in lists for n in path.read_text().split() for one in family(n))]


def cpu_s(pid):
    threads = (path for one in family(pid) for path in Path(f"/proc/{one}/task").iterdir())
    return sum(int((path / "schedstat").read_text().split()[0]) for path in threads) / 1e9


def megabytes(pid, file, field):
    return (
        int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text())[1]) * 1024e-6
    )


def idle(scratch, seconds):
    """Run four traps side by side, each of which has counted one photo."""
    photos, broker = scratch / "photos", Broker(scratch).start()
    photos.mkdir()
    for number in range(COUNTED_PHOTOS):
        (photos / f"{1780000000 + 600 * number}.jpg").touch()
    counted = FolderCamera(photos, timezone.utc, lambda _: False, settle_s=0).poll()
    cv2.imwrite(str(last := photos / "2026-09-01T120000Z.jpg"), photo(scatter(12)))
    with ExitStack() as stack:
        stack.callback(broker.stop)
        traps, camera = {}, stack.enter_context(snapshot_camera(last))
        for kind, source in (("camera", camera), ("folder", photos)):
            for name, options in ((kind, []), (f"{kind}-and-broker", ["--broker", broker.url])):
                with open_store(scratch / name) as db, db.atomic():
                    for frame in counted:
                        mark_done(db, frame.version, "ok")
                traps[name] = stack.enter_context(trap(scratch / name, source, *options))
        wait_until(lambda: all(frames() for *_, frames in traps.values()), 300)
        time.sleep(10)
        before = {name: cpu_s(process.pid) for name, (process, *_) in traps.items()}
        time.sleep(seconds)
        for name, (process, *_) in traps.items():
            share = (cpu_s(process.pid) - before[name]) / seconds
            print(f"idle, {name}: {share:.2%} of a core, {len(family(process.pid))} processes")


def visit(address):
    """Fetch the page, its tabs and their pictures, as a browser does that zooms in."""
    for path in ("", "card", "review"):
        page = urlopen(address + path).read().decode()
        for link in set(re.findall(r'"([^"]*photo\.jpg[^"]*)"', page)):
            for size in ("", "&full"):
                urlopen(urljoin(address, link.replace("&amp;", "&") + size)).read()


def memory(scratch, frames, options):
    """Count 18-megapixel photos from a folder and from a camera, with the page in use."""
    paths, shown = sorted(frames.glob("*.jpg"))[:3], scratch / "shown.jpg"
    (photos := scratch / "large").mkdir()
    shutil.copy(paths[0], shown)
    with snapshot_camera(shown) as camera:
        for name, source, target in (("folder", photos, photos), ("camera", camera, shown)):
            started = trap(scratch / f"large-{name}", source, *options, interval_s=15)
            with started as (process, page, counted):
                for number, path in enumerate(paths):
                    if number or name == "folder":
                        shutil.copy(path, target)
                    wait_until(lambda number=number: counted() > number, 120)
                    visit(page)
                time.sleep(7)
                peak = megabytes(process.pid, "status", "VmHWM")
                shares = [megabytes(one, "smaps_rollup", "Pss") for one in family(process.pid)]
                print(
                    f"memory, {name}: the trap's peak is {peak:.0f} MB; between frames it has "
                    f"{shares[0]:.0f} MB, and its page {sum(shares[1:]):.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["idle", "memory"])
    parser.add_argument("--keep", type=Path, help="the frames that frames.py has kept")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--model", type=Path, help="for the memory")
    args = parser.parse_args()
    options = ["--model", args.model] if args.model else []
    with tempfile.TemporaryDirectory() as folder:
        if "idle" in args.parts:
            idle(Path(folder), args.seconds)
        if "memory" in args.parts:
            memory(Path(folder), frames_of("18mp-30", args.keep or Path(folder)), options)
