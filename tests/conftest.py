import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest
from hypothesis import settings

from support.broker import Broker
from support.browsing import chromium
from support.inboxes import MailServer, Webhook
from support.replay import replay
from support.running import running
from support.scenes import photo, scatter
from trapline import Counter
from trapline.cli import main
from trapline.simulator.card import draw_card
from trapline.vision.model import Model

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure():
    """Give each worker its own cores, or ONNX Runtime's threads spin against the other's."""
    worker = os.environ.get("PYTEST_XDIST_WORKER")
    if worker and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        shares = min(len(cores), int(os.environ["PYTEST_XDIST_WORKER_COUNT"]))
        os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) % shares :: shares])


@pytest.fixture(scope="session")
def counter():
    return Counter()


@pytest.fixture(scope="session")
def model():
    return Model()


@pytest.fixture
def trap(tmp_path, model):
    """A ledger on `tmp_path / "state"`, to be shown frames."""
    with replay(tmp_path / "state", model) as opened:
        yield opened


@pytest.fixture(scope="session")
def card():
    """A small simulated card, and what counting it must give."""
    counts = {"whitefly": 5, "macrolophus": 2, "nesidiocoris": 1}
    pixels = draw_card({**counts, "fly": 2}, seed=1, size=(960, 640)).pixels
    pixels.flags.writeable = False
    return SimpleNamespace(pixels=pixels, counts=counts, abstentions=2)


@pytest.fixture
def photos(tmp_path, card):
    """A folder: a card, a dark frame, and on the next day a card with three whiteflies."""
    folder = tmp_path / "photos"
    folder.mkdir()
    cv2.imwrite(str(folder / "c 2026-06-01_10-00-00.jpg"), card.pixels)
    cv2.imwrite(str(folder / "b 2026-06-02_03-00-00.jpg"), card.pixels // 32)
    second = draw_card({"whitefly": 3}, seed=2, size=(960, 640)).pixels
    cv2.imwrite(str(folder / "a 2026-06-03_10-00-00.jpg"), second)
    return folder


@pytest.fixture
def trapline(capsys):
    """Run a command in this process."""
    handlers = {name: signal.getsignal(name) for name in (signal.SIGINT, signal.SIGTERM)}

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    yield run
    for name, handler in handlers.items():
        signal.signal(name, handler)


@pytest.fixture
def broker(tmp_path):
    """Not started yet."""
    server = Broker(tmp_path)
    yield server
    server.stop()


@pytest.fixture
def start_site(tmp_path):
    """Start a trap with a page, on `tmp_path / "state"`. Keywords are its settings."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(running(tmp_path / "state", **settings))


@pytest.fixture(scope="module")
def browser():
    """Open pages in it with `browsing.tab`."""
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("TRAPLINE_DATA", Path(__file__).parents[2] / "shared/data"))
    if not (folder / "greenhouse").is_dir():
        pytest.skip("no real photos: set TRAPLINE_DATA to the folder that holds greenhouse/")
    return folder


@pytest.fixture
def pi(tmp_path, monkeypatch):
    """Put a fake picamera2 in reach of the processes that the test starts."""
    folder = tmp_path / "pi"
    folder.mkdir()
    monkeypatch.setenv("FAKE_CAMERA", str(folder))
    monkeypatch.setenv(
        "PYTHONPATH", str(Path(__file__).parent / "support/fakes"), prepend=os.pathsep
    )

    def show(pixels):
        cv2.imwrite(str(folder / "next.png"), pixels)
        (folder / "next.png").replace(folder / "scene.png")
        return pixels

    def taken():
        return [json.loads(line) for line in (folder / "taken.jsonl").read_text().splitlines()]

    show(photo(scatter(8)))
    return SimpleNamespace(folder=folder, show=show, taken=taken)


@pytest.fixture
def spawn():
    """Run a command in a process of its own, which ends with the test."""
    started = []

    def start(*arguments):
        started.append(subprocess.Popen([sys.executable, "-m", "trapline", *map(str, arguments)]))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def webhook():
    """Not started yet."""
    yield (server := Webhook())
    server.stop()


@pytest.fixture
def mail():
    """Not started yet."""
    yield (server := MailServer())
    server.stop()
