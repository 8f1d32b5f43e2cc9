"""Simulated inputs for timing the commands. Each docstring describes the small one."""

import shutil
import sys
from contextlib import closing
from datetime import timedelta, timezone
from pathlib import Path

import numpy as np
from pages import add_cards, count_crowded_card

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


def examples(folder, times):
    """4 cards with 80 examples of a new pest"""
    insects = {"whitefly": 4, "fly": 20}
    write_cards(folder / "cards", range(4 * times), insects, {"fly": "gnat"}.get, (1600, 1100))


def pictures(folder, times):
    """500 pictures in 10 classes"""
    rng = np.random.default_rng(0)
    for number in range(500 * times):
        (home := folder / f"pictures/kind{number % 10}").mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(256, size=(16, 16, 3), dtype=np.uint8).repeat(6, 0).repeat(6, 1)
        (home / f"{rng.bytes(8).hex()}.jpg").write_bytes(encode_jpeg(pixels))


def namesakes(folder, times):
    """40 folders, each with a labelled 1.jpg"""
    for number in range(40 * times):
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
