"""A day in which no notification can be sent, with restarts: does each alert arrive once?

    python tests/benchmarks/notifications.py

A real trap and a real collector run against Mosquitto, a mail server and a webhook on loopback.
Simulated photos of a day arrive two hours at a time, and after each both programs are killed.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import cv2

sys.path.append(str(Path(__file__).parents[1]))

from support.broker import Broker, wait_until
from support.inboxes import MailServer, Webhook
from support.scenes import photo, scatter
from trapline import clock
from trapline.store.database import read_store
from trapline.store.past_alerts import alert_history

STEPS = 12
SETTINGS = """
trap_id = "bay-1"
state = "state"
timezone = "UTC"
camera.source = "photos"
card.warn_days = 0.5
alerts.per_day = { all = 3, whitefly = 4 }
alerts.per_week = { all = 9, whitefly = 5 }
alerts.unfamiliar_per_day = 2
"""


def start(folder, broker, command):
    options = ["--config", folder / f"{command}.toml", "--broker", broker.url, "--web", "off"]
    return subprocess.Popen([sys.executable, "-m", "trapline", command, *options])


def trial(folder, stack):
    broker, mail, ntfy, webhook = Broker(folder).start(), MailServer(), Webhook(), Webhook()
    for server in (broker, mail, ntfy, webhook):
        stack.callback(server.stop)
    urls = "notify.urls = {}\n".format
    (folder / "run.toml").write_text(SETTINGS + urls(json.dumps([mail.url(), ntfy.ntfy_url])))
    (folder / "collect.toml").write_text(urls(json.dumps([webhook.url])))
    (folder / "photos").mkdir()
    subscriber, insects, chance = broker.subscribe(), scatter(STEPS + 3), random.Random(0)

    def run_until(condition):
        programs = [start(folder, broker, command) for command in ("collect", "run")]
        try:
            wait_until(condition, 180)
            time.sleep(chance.uniform(1, 3))
        finally:
            for program in programs:
                program.kill(), program.wait()

    for step in range(STEPS + 1):
        taken = clock.now() - timedelta(hours=2 * (STEPS - step))
        path = folder / f"photos/{taken:%Y-%m-%d_%H-%M-%S}.jpg"
        cv2.imwrite(str(path), photo(insects[: step + 3]))
        run_until(
            lambda name=path.name: name in {one["image"] for one in subscriber.messages("counts")}
        )
    with read_store(folder / "state") as db:
        raised = [one.detail for one in alert_history(db, 100)]
    servers = {"mail": mail.start(), "ntfy": ntfy.start(), "collector's webhook": webhook.start()}
    run_until(lambda: all(len(one.received) >= len(raised) for one in servers.values()))
    ended = time.monotonic() + 15
    run_until(lambda: time.monotonic() > ended)
    print(f"{len(raised)} alerts, and {STEPS + 3} kills of each program")
    for name, server in servers.items():
        times = Counter(sum(detail in one.body for one in server.received) for detail in raised)
        pictures = sum(bool(one.jpeg) for one in server.received)
        print(f"{name}: {len(server.received)} messages, {pictures} with a picture;", end=" ")
        print(f"{times[1]} alerts came once, and {times[0]} never")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as cleanup:
        trial(Path(temporary), cleanup)
