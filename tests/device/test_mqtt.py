import base64
import json
import subprocess
import sys
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest

from broker import program, wait_until
from trapline import clock
from trapline.ledger.store import open_store
from trapline.mqtt.messages import Alert
from trapline.mqtt.outbox import Outbox
from trapline.mqtt.publisher import Publisher


@pytest.fixture
def command(photos, tmp_path):
    return ["run", "--source", photos, "--state", tmp_path / "state", "--trap-id", "bay-1"]


@pytest.fixture
def start_trap(command, broker):
    started = []

    def start():
        started.append(
            subprocess.Popen([sys.executable, "-m", "trapline", *command, "--broker", broker.url])
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def heard_until_stopped(subscriber):
    wait_until(lambda: "stopped" in subscriber.statuses())
    return subscriber.messages()


def test_everything_arrives_in_order_at_qos_1(trapline, command, broker, card):
    subscriber = broker.start().subscribe()
    assert trapline(*command, "--broker", broker.url, "--until-done").status == 0
    messages = heard_until_stopped(subscriber)
    assert subscriber.statuses() == ["online", "stopped"]
    assert {message.qos for message in subscriber.received} == {1}
    assert [message["seq"] for message in messages] == list(range(1, 9))
    assert len({message["id"] for message in messages}) == 8
    for message in messages:
        assert message.keys() >= {"schema", "store_id", "time", "clock_trusted"}
        assert message["trap"] == "bay-1"
    assert subscriber.messages("trapline/bay-1/counts")[0]["on_card"] == card.counts
    abstentions = subscriber.messages("abstentions")
    assert len(abstentions) == card.abstentions
    for message in abstentions:
        assert message["energy"] > message["threshold"]
        thumbnail = cv2.imdecode(np.frombuffer(base64.b64decode(message["jpeg"]), np.uint8), 0)
        assert thumbnail[40:56, 40:56].mean() < 100 < thumbnail[:8, :8].mean()

    late = broker.subscribe()
    wait_until(lambda: len(late.received) == 2)
    assert (late.statuses(), late.messages()) == (["stopped"], messages[-1:])


def test_messages_wait_for_an_absent_broker_and_go_once(trapline, command, broker):
    command += ["--broker", broker.url, "--until-done"]
    done = trapline(*command)
    assert done.status == 0
    assert "Connection refused" in done.err
    assert "8 messages are stored but not delivered" in done.err
    subscriber = broker.start().subscribe()
    for _ in range(2):
        assert "not delivered" not in trapline(*command).err
    heard_until_stopped(subscriber)
    assert [message["seq"] for message in subscriber.messages()] == list(range(1, 9))


def test_a_denied_message_stays_in_the_outbox_and_blocks_no_other(trapline, command, broker):
    command += ["--broker", broker.url, "--until-done"]
    acl = broker.folder / "acl"
    acl.write_text("topic readwrite trapline/#\ntopic deny trapline/+/abstentions\n")
    subscriber = broker.start("allow_anonymous true", f"acl_file {acl}").subscribe()
    done = trapline(*command)
    assert done.status == 1
    assert "Not authorized" in done.err
    assert len(heard_until_stopped(subscriber)) == 6
    broker.stop()
    subscriber = broker.start().subscribe()
    assert trapline(*command).status == 0
    assert [message["seq"] for message in heard_until_stopped(subscriber)] == [2, 3]


@pytest.mark.parametrize(("password", "status"), [("s3cr%40t", 0), ("s3cr-wrong", 1)])
def test_a_password_works_and_is_never_shown(trapline, command, broker, password, status):
    passwords = broker.folder / "passwords"
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", passwords, "me", "s3cr@t"], check=True)
    broker.start(f"password_file {passwords}")
    url = broker.url.replace("//", f"//me:{password}@")
    done = trapline(*command, "--broker", url, "--until-done")
    assert done.status == status
    assert ("not delivered" in done.err) == bool(status)
    assert "s3cr" not in done.out + done.err


def test_a_running_trap_outlives_its_broker_and_takes_new_photos(start_trap, broker, photos, card):
    subscriber = broker.start().subscribe()
    trap = start_trap()
    wait_until(lambda: len(subscriber.messages("counts")) == 3)
    broker.stop()
    cv2.imwrite(str(photos / "2026-06-04_10-00-00.png"), card.pixels)
    subscriber = broker.start().subscribe()
    wait_until(lambda: any(m["image"].endswith("png") for m in subscriber.messages("counts")))
    trap.terminate()
    assert trap.wait(20) == 0
    heard_until_stopped(subscriber)
    assert subscriber.statuses() == ["online", "stopped"]


def test_a_lost_folder_raises_an_alert_until_it_is_back(start_trap, broker, photos):
    subscriber = broker.start().subscribe()
    start_trap()
    wait_until(lambda: len(subscriber.messages("counts")) == 3)
    away = photos.rename(photos.with_name("away"))
    wait_until(lambda: subscriber.messages("alerts"))
    away.rename(photos)
    wait_until(lambda: len(subscriber.messages("alerts")) == 2)
    assert [alert["state"] for alert in subscriber.messages("alerts")] == ["raised", "cleared"]
    assert subscriber.statuses() == ["online"]


def test_a_killed_trap_goes_offline_and_then_loses_and_doubles_nothing(
    start_trap, trapline, command, broker, tmp_path
):
    subscriber = broker.start().subscribe()
    trap = start_trap()
    wait_until(subscriber.messages)
    trap.kill()
    trap.wait()
    wait_until(lambda: "offline" in subscriber.statuses())
    trapline(*command, "--broker", broker.url, "--until-done")
    distinct = {json.dumps(message) for message in heard_until_stopped(subscriber)}
    assert sorted(json.loads(text)["seq"] for text in distinct) == list(range(1, 9))


def test_a_backlog_longer_than_the_window_keeps_its_order(broker, tmp_path):
    subscriber = broker.start("allow_anonymous true", "max_queued_messages 0").subscribe()
    with open_store(tmp_path / "state") as db:
        outbox = Outbox(db, "bay-1")
        with db.atomic():
            for _ in range(1200):
                outbox.add(Alert(condition="test", state="raised", detail=None), clock.now())
        with Publisher(outbox, urlsplit(broker.url)) as publisher:
            publisher.drain()
        assert outbox.depth() == 0
    assert [message["seq"] for message in heard_until_stopped(subscriber)] == list(range(1, 1201))
