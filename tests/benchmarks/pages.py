"""How fast the trap's page is, with a simulated year in the store and 3,000 insects on the card.

python tests/benchmarks/pages.py
"""

import html
import re
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import cv2
import numpy as np
from tabulate import tabulate

sys.path.append(str(Path(__file__).parents[1]))

from past import add_alerts, add_photos

from support.broker import free_port
from trapline import clock
from trapline.cli import main
from trapline.ledger.corrections import Corrections
from trapline.ledger.taught_names import describe_catches
from trapline.simulator.card import PX_PER_MM, Piece, SimulatedCard, draw_card
from trapline.simulator.drawing import draw_insect
from trapline.store.database import column, open_store, value
from trapline.store.features import last_crop, save_features, undescribed
from trapline.store.outbox import Outbox

CARDS, FRAMES_A_CARD, FRAME_EVERY = 26, 14 * 144, timedelta(minutes=10)
# Drawn. Some of the smallest are missed, and 3,000 must be left.
INSECTS = 68 * 52
KINDS = ("whitefly",) * 7 + ("macrolophus", "nesidiocoris", "fly")
PAGES = (
    "/",
    "/trend",
    "/trend?days=366",
    "/history",
    "/history?card=old1",
    "/history?catch=old1-1500",
    # One step of the slider, near the end of that card.
    f"/history/moment/{CARDS * FRAMES_A_CARD - 5}",
    "/history/alerts",
    "/review",
    "/review?pile=model:whitefly",
    "/review?pile=guess:thrips",
    # Later pages of a sorting, and the page that answers each name.
    "/review?round=kept",
    "/review/species",
    "/review/species?label=thrips",
    "/card",
    "/install",
    "/install/live",
)


def crowded_card():
    rng, insects = np.random.default_rng(0), []
    for number in range(INSECTS):
        kind = KINDS[rng.integers(len(KINDS))]
        sprite = draw_insect(kind, (1.4 if kind == "whitefly" else 0.75) * PX_PER_MM, rng)
        x, y = 80 + 75 * (number % 68), 70 + 65 * (number // 68)
        insects.append(Piece(kind, x, y, len(sprite) / 2, sprite))
    return SimulatedCard(draw_card({}, size=(5184, 3456)).bare, insects).pixels


def add_cards(db, cards=CARDS):
    """Copies of the counted card before it, a fortnight each, with a frame every ten minutes."""
    counted, rng = value(db, "SELECT id FROM cards"), np.random.default_rng(0)
    # Its frame must come after theirs.
    db.execute("PRAGMA defer_foreign_keys = ON")
    last = cards * FRAMES_A_CARD + 1
    db.execute("UPDATE frames SET id = ?", [last])
    db.execute("UPDATE catches SET first_frame_id = ?", [last])
    (frame,), catches = db["frames"].rows, list(db["catches"].rows)
    (card,), now = db["cards"].rows, clock.now()

    def add(table, rows):
        marks = ", ".join(f":{column}" for column in rows[0])
        db.conn.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    for number in range(-cards, 0):
        card_id, start = f"old{-number}", last + number * FRAMES_A_CARD
        ids = range(start, start + FRAMES_A_CARD)
        times = {id_: clock.rfc3339(now + (id_ - last - 1) * FRAME_EVERY) for id_ in ids}
        span = {"opened": times[ids[0]], "closed": times[ids[-1]]}
        add("cards", [card | span | {"number": number, "id": card_id}])
        add("frames", [frame | {"id": n, "card_id": card_id, "time": times[n]} for n in ids])
        firsts = sorted(rng.choice(ids[1:], len(catches)).tolist())
        copies = [
            catch
            | {"id": catch["id"].replace(counted, card_id), "card_id": card_id}
            | {"first_frame_id": first, "caught": times[first], "already_there": 0}
            for catch, first in zip(catches, firsts, strict=True)
        ]
        add("catches", copies)
        db.execute(
            "INSERT INTO crops SELECT replace(catch_id, ?1, ?2), traits, jpeg, mm_per_px "
            "FROM crops WHERE catch_id LIKE ?1 || '%'",
            [counted, card_id],
        )
        db.execute(
            "INSERT INTO features SELECT replace(catch_id, ?1, ?2), vector FROM features "
            "WHERE catch_id LIKE ?1 || '%'",
            [counted, card_id],
        )
        db.execute("INSERT INTO notes (date, text) VALUES (?, 'Sprayed')", [span["opened"][:10]])
    return len(catches)


def count_crowded_card(folder):
    """Returns the arguments of `trapline run`."""
    (folder / "photos").mkdir()
    cv2.imwrite(str(folder / f"photos/{clock.now():%Y%m%dT%H%M%SZ}.jpg"), crowded_card())
    run = ["run", "--source", str(folder / "photos"), "--state", str(folder / "state")]
    main([*run, "--until-done"])
    return run


def prepare(folder):
    run = count_crowded_card(folder)
    with open_store(folder / "state") as db, db.atomic():
        save_features(db, describe_catches(db, undescribed(db, INSECTS)), last_crop(db))
        on_card = add_cards(db)
        strangers = column(db, "SELECT id FROM catches WHERE label IS NULL LIMIT 30")
        Corrections(db, Outbox(db, "trap")).name(strangers, "thrips")
        print(f"{on_card:,} insects on the card; {db['catches'].count:,} catches and", end=" ")
        print(f"{db['frames'].count:,} frames in the store")
        add_alerts(db)
        print(f"{add_photos(folder / 'state', db):,} photos are kept")
    # It ends once it has learned from those names.
    main([*run, "--until-done"])
    return run


def fetch(url):
    started = time.perf_counter()
    with urlopen(url) as answer:
        return answer.read(), 1000 * (time.perf_counter() - started)


def measure(base, path):
    """A first view has every script, style and picture that the page names, uncompressed."""
    (body, first_ms), *again = (fetch(base + path) for _ in range(8))
    named = re.findall(rb'<(?:script|img|link)\b[^>]*? (?:src|href)="(/[^"]+)"', body)
    parts = [fetch(base + html.unescape(part.decode())) for part in dict.fromkeys(named)]
    return [
        path,
        round(first_ms),
        round(median(ms for _, ms in again)),
        round(max((ms for _, ms in parts), default=0)),
        len(body) + sum(len(data) for data, _ in parts),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        address = f"127.0.0.1:{free_port()}"
        command = [sys.executable, "-m", "trapline", *prepare(Path(scratch)), "--web", address]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as trap:
            try:
                next(line for line in trap.stderr if line.startswith("the model is"))
                fetch(f"http://{address}/stamp")
                rows = [measure(f"http://{address}", path) for path in PAGES]
                table, table_ms = fetch(f"http://{address}/history/catches.csv")
            finally:
                trap.terminate()
    header = ["page", "first, ms", "median of 7 more, ms", "slowest part, ms", "first view, bytes"]
    print(tabulate(rows, header, intfmt=","))
    print(f"The CSV of all catches has {len(table):,} bytes, and took {table_ms:,.0f} ms.")
