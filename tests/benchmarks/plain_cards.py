"""Cards without a camera: the time from upload to a marked card, and what a repeat visit counts.

python tests/benchmarks/plain_cards.py [speed] [repeats] [time-lapse]
"""

import html
import itertools
import multiprocessing
import re
import sys
import tempfile
import time
from collections import Counter as Tally
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from folds import DATA
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from support.plain_cards import Technician, hand_held, jpeg
from trapline.config.address import Address
from trapline.errors import PhotoError
from trapline.simulator.card import SimulatedCard, draw_card
from trapline.vision.counter import Counter
from trapline.vision.photo import read_photo
from trapline.web.access import Access
from trapline.web.server import listen, serving
from trapline_fleet.plain.comparing import compare
from trapline_fleet.plain.counting import count_photo
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.database import Database
from trapline_fleet.web.pages import fleet_app

ROUNDS = 3
# The share of a card's insects that it holds at each visit. Nothing lands before the last.
SHARES = (0.4, 0.7, 1, 1)


def clocks():
    """Return the time, and the CPU time of this process and the counting process together."""
    files = [
        file
        for child in multiprocessing.active_children()
        for file in Path(f"/proc/{child.pid}/task").glob("*/schedstat")
    ]
    children_s = sum(int(file.read_text().split()[0]) for file in files) / 1e9
    return np.array([time.perf_counter(), time.process_time() + children_s])


def timed(work):
    start = clocks()
    return work(), clocks() - start


def upload(site, position_id, path):
    """Send a photo over HTTP, and fetch the visit's page and the picture of the card."""
    with path.open("rb") as file:
        boundary, body = encode_multipart({"front": FileStorage(file, "card.jpg")})
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    fetch = build_opener(ProxyHandler({})).open
    with fetch(Request(f"{site}/cards/upload?id={position_id}", body, headers)) as answer:
        page = answer.read().decode()
    fetch(site + html.unescape(re.search('<image href="([^"]+)"', page)[1])).read()
    return answer.url, page


def speed(counter, folder):
    real = sorted(DATA.glob("greenhouse/images/*.jpg"))[:2]
    drawn = (draw_card({"whitefly": 40, "fly": 10}, seed).pixels for seed in (1, 2))
    one, other = map(read_photo, real) if real else drawn
    cases = {"first visit": one, "repeat visit": one, "another card": other}
    times, path, seeds = {case: [] for case in cases}, folder / "card.jpg", itertools.count()
    listener = listen(Address("127.0.0.1", 0))
    site = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with closing(Database(str(folder / "fleet.db"), create=True)) as database:
        app = fleet_app(database, ServiceConfig(), Access(Address("127.0.0.1", 0), folder / "t"))
        with serving(app, listener):
            for number in range(1 + ROUNDS):
                technician = Technician(app, database, f"Row {number}")
                for case, card in cases.items():
                    path.write_bytes(jpeg(hand_held(card, next(seeds), (4000, 3000))[0]))
                    _, alone = timed(partial(counter.count, path))
                    (url, page), whole = timed(partial(upload, site, technician.position_id, path))
                    assert ("This is the card that hung here" in page) == (case == "repeat visit")
                    version = re.search(r'name="version" value="(\d+)"', page)[1]
                    answer = {"do": "accept", "card": "fresh", "version": version}
                    technician.client.post(url, data=answer)
                    times[case].append([alone, whole])
    print(f"12 MP, {'a real' if real else 'a drawn'} card, median of {ROUNDS}; the target is 2 x")
    for case, rounds in times.items():
        (alone, whole), ratio = (
            np.median(rounds[1:], 0),
            np.median([b / a for a, b in rounds[1:]], 0),
        )
        print(
            f"{case}: {whole[0]:.2f} s, {ratio[0]:.2f} x Counter.count ({alone[0]:.2f} s); "
            f"in CPU time {whole[1]:.2f} s, {ratio[1]:.2f} x ({alone[1]:.2f} s)"
        )


def read(counter, folder, pixels):
    (path := folder / "card.jpg").write_bytes(jpeg(pixels))
    return count_photo(counter, path, "")


def follow(reading, last, tally):
    """Return what a photo adds to the one before, and note whether the page would have asked."""
    match = compare(reading, last, 0)
    tally["not recognised" if not match else "recognised" if match.is_sure else "asked"] += 1
    reading.photo.missing = match.missing if match else []
    return len(match.new) if match else None


def repeats(counter, folder):
    """Simulated: real cards whose insects are put back in three lots, each time shot by hand."""
    from ledger_cards import unseen_cards

    for kind in ("greenhouse", "phone"):
        tally, firsts = Tally(), []
        for number, card in enumerate(unseen_cards(kind)):
            insects = np.random.default_rng(number).permutation(card.insects).tolist()
            held = [round(share * len(insects)) for share in SHARES]
            cards = [SimulatedCard(card.bare, insects[:size]).pixels for size in held]
            shots = (
                hand_held(one, [number, n], (2800, 2100), curl=0.015)[0]
                for n, one in enumerate(cards)
            )
            try:
                readings = [read(counter, folder, shot) for shot in shots]
            except PhotoError:
                tally["cards with a refused photo"] += 1
                continue
            firsts.append(readings[0])
            for n, (last, reading) in enumerate(itertools.pairwise(readings)):
                if (new := follow(reading, last, tally)) is not None:
                    landed = held[n + 1] - held[n]
                    tally.update({"landed": landed, "counted as new": new} if landed else {})
                    tally["error, visit by visit"] += abs(new - landed)
                    tally["error of subtracting totals"] += abs(
                        len(reading.photo.marks) - len(last.photo.marks) - landed
                    )
                    tally["new where nothing landed"] += 0 if landed else new
        pairs = [compare(*pair, 0) for pair in itertools.permutations(firsts, 2)]
        mistaken = sum(one.is_sure for one in pairs if one)
        print(f"{kind}, simulated, {len(firsts)} cards: {dict(tally)}")
        print(f"  other cards taken for the same: {mistaken} of {len(pairs)}")


def time_lapse(counter, folder):
    """Real arrivals and real light, on every eleventh frame of a fixed camera's series."""
    frames = [read_photo(path) for path in sorted(DATA.glob("time-lapse/*.jpg"))[::11]]
    held = [hand_held(one, n, (2800, 2100), curl=0.015)[0] for n, one in enumerate(frames)]
    for name, shots in (("as taken", frames), ("with a simulated hand", held)):
        readings, tally = [read(counter, folder, shot) for shot in shots], Tally()
        new = [follow(now, last, tally) for last, now in itertools.pairwise(readings)]
        seen = [len(one.photo.marks) for one in readings]
        print(f"time-lapse, {name}: on the card {seen}, new {new}, {dict(tally)}")


if __name__ == "__main__":
    trials = {"speed": speed, "repeats": repeats, "time-lapse": time_lapse}
    with tempfile.TemporaryDirectory() as scratch:
        for trial in sys.argv[1:] or ["speed"]:
            trials[trial](Counter(), Path(scratch))
