"""Ordeals for a trap, with real Mosquitto. The tests run them short, and a benchmark long."""

import json
import os
import subprocess
import sys
import time
from collections import Counter as Tally
from pathlib import Path

import cv2
import numpy as np
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from support.broker import wait_until
from support.cable import Cable
from support.replay import START
from support.scenes import photo, scatter
from trapline.cameras.live import LiveCamera
from trapline.cameras.schedule import Schedule
from trapline.config import TrapConfig
from trapline.messages.kinds import Abstained, AbstentionTotals, Counts
from trapline.reports.report import build_report
from trapline.service.startup import open_trap
from trapline.simulator.card import SimulatedCard
from trapline.simulator.timelapse import timelapse
from trapline.store.database import open_store, read_store
from trapline.store.outbox import Outbox


def shots(frames, seed):
    cards = [SimulatedCard(photo([]), scatter(18, seed + n)) for n in range(1 + frames // 80)]
    return timelapse(cards, frames, START, seed)


def totals_of(state):
    with read_store(state) as db:
        return [(card.counts, card.abstentions) for card in build_report(db).cards]


def kill_trial(folder, broker, kills, seed=0):
    rng, photos, cable = np.random.default_rng(seed), folder / "photos", Cable(broker.port)
    photos.mkdir()
    subscriber = broker.start().subscribe()
    command = [sys.executable, "-m", "trapline", "run", "--source", photos, "--trap-id", "t"]
    ordeal = [*command, "--state", folder / "ordeal", "--broker", cable.url]
    frames, outcome = shots(3 * kills, seed), Tally()
    while outcome["kills"] < kills:
        for _, shot in zip(range(3), frames, strict=False):
            cv2.imwrite(str(photos / f"{shot.time:%Y%m%dT%H%MZ}.jpg"), shot.pixels)
        with subprocess.Popen([*ordeal, "--until-done"], stderr=subprocess.PIPE) as trap:
            # Most of a short life is imports, where a kill proves nothing.
            trap.stderr.readline()
            time.sleep(rng.uniform(0, 0.4))
            event = ("broker crashes", "cuts", None)[min(2, rng.integers(5))]
            outcome[event] += 1
            if event == "cuts":
                cable.cut()
            if event == "broker crashes":
                broker.crash()
                broker.start()
            time.sleep(rng.uniform(0, 0.3))
            trap.kill()
        cable.mend()
        outcome["kills"] += trap.returncode == -9

    subprocess.run([*ordeal, "--until-done"], check=True, capture_output=True)
    with subprocess.Popen(ordeal, stderr=subprocess.DEVNULL) as trap:
        heard = len(subscriber.messages("health"))
        last = wait_until(
            lambda: [m for m in subscriber.messages("health")[heard:] if m["state"] == "running"]
        )

        def missing():
            return set(range(1, last[0]["last_seq"] + 1)) - {
                m["seq"] for m in subscriber.messages()
            }

        outcome["resent"] = len(lost := missing())
        for seq in lost:
            subscriber.command("t", "resend", from_seq=seq, to_seq=seq)
        wait_until(lambda: not missing())
        trap.terminate()
    cable.close()
    subprocess.run(
        [*command, "--state", folder / "calm", "--until-done"], check=True, capture_output=True
    )

    distinct = [json.loads(text) for text in {json.dumps(one) for one in subscriber.messages()}]
    with read_store(folder / "ordeal") as db:
        stored = [row[0] for row in db.execute("SELECT id FROM catches WHERE NOT already_there")]
    heard = [one["catch_id"] for message in distinct for one in message.get("catches", ())]
    revised = [one for message in distinct for one in message.get("revisions", ())]
    passers = {one["catch_id"] for one in revised if one["dismissed"]}
    return {
        **{key: number for key, number in outcome.items() if key},
        "messages": last[0]["last_seq"],
        "distinct messages": len(distinct),
        "stored catches": sorted(stored),
        "heard catches": sorted(one for one in heard if one not in passers),
        "totals": totals_of(folder / "ordeal"),
        "undisturbed totals": totals_of(folder / "calm"),
    }


def backlog_trial(folder, broker, days):
    """Deliver a frame each 10 minutes, and an abstention each hour, while new photos come in."""
    numbers = dict.fromkeys(("whitefly", "macrolophus", "nesidiocoris"), 100)
    counts = Counts(
        **dict.fromkeys(("new", "on_card", "card_total"), numbers),
        **{"card_id": "c" * 12, "model": "m" * 16, "image": "i" * 20, "quality": "ok"},
        abstentions=AbstentionTotals(new=1, on_card=1, card_total=1),
        coverage=0.1,
    )
    abstention = Abstained(
        **{"catch_id": "c-1", "card_id": "c", "reason": "unfamiliar", "energy": 0, "threshold": -5},
        **{"taxon": None, "box": (1, 2, 3, 4), "length_mm": None, "jpeg": "j" * 3000},
    )
    with open_store(folder / "state") as db, db.atomic():
        outbox = Outbox(db, "t")
        for message in ([counts] * 6 + [abstention]) * 24 * days:
            outbox.add(message, START)
        backlog = outbox.everything()
    (folder / "photos").mkdir()
    for shot in shots(4, seed=0):
        cv2.imwrite(str(folder / f"photos/{shot.time:%Y%m%dT%H%MZ}.jpg"), shot.pixels)
    subscriber = broker.start("allow_anonymous true", "max_queued_messages 0").subscribe()
    options = ["--source", folder / "photos", "--state", folder / "state", "--trap-id", "t"]
    command = [sys.executable, "-m", "trapline", "run", *options, "--broker", broker.url]
    subprocess.run([*command, "--until-done"], check=True, capture_output=True)
    subscriber.wait_for_status("stopped")
    messages = subscriber.messages()

    def rate():
        times = [m.timestamp for m in subscriber.received if m.topic.endswith("/counts")]
        return len(backlog) / (times[144 * days - 1] - times[0])

    outcome = {
        "backlog": len(backlog),
        "in order": [one["seq"] for one in messages] == list(range(1, len(messages) + 1)),
        "new frames": len(subscriber.messages("counts")) - 144 * days,
        "a second": rate(),
    }
    subscriber.received.clear()
    (folder / "backlog.json").write_text(json.dumps(backlog))
    bare = [sys.executable, "-m", __name__, folder / "backlog.json", str(broker.port)]
    subprocess.run(bare, check=True, cwd=Path(__file__).parents[1])
    wait_until(lambda: len(subscriber.received) >= len(backlog))
    return {**outcome, "bare paho a second": rate()}


def season_trial(folder, frames, max_mb):
    """A live camera's frames, with no broker."""

    class Camera(LiveCamera):
        def is_due(self):
            return True

        def _capture(self):
            return next(pictures).pixels

    def measure(*_):
        resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
        memory_mb.append(resident_pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
        disk_mb.append(
            sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
        )
        if len(memory_mb) == frames:
            trap.stop()

    pictures, memory_mb, disk_mb = shots(frames, seed=0), [], []
    config = TrapConfig(state=folder, storage={"max_mb": max_mb})
    with open_trap(config) as trap:
        trap.run(Camera(None, config.camera, Schedule(600, None, None)), False, measure)
    tenths = [float(np.median(part)) for part in np.array_split(memory_mb, 10)]
    return {"memory by tenth, MB": np.round(tenths).tolist(), "most on disk, MB": max(disk_mb)}


if __name__ == "__main__":
    bare = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
    bare.connect("127.0.0.1", int(sys.argv[2]))
    bare.loop_start()
    for _, topic, payload, retain in json.loads(Path(sys.argv[1]).read_text()):
        sent = bare.publish(topic, payload, qos=1, retain=retain)
    sent.wait_for_publish()
    bare.disconnect()
