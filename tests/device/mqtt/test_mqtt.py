import base64
import json
import shutil
import signal
import socket
import subprocess
import time
from contextlib import closing

import cv2
import jsonschema
import numpy as np
import pytest
import trustme

from support import ROOT
from support.broker import program, wait_until
from support.cable import Cable
from support.scenes import photo, scatter
from trapline import clock
from trapline.messages.kinds import Alert
from trapline.messages.schemas import schemas
from trapline.store.database import open_store
from trapline.store.outbox import Outbox


@pytest.fixture
def command(photos, tmp_path):
    return ["run", "--source", photos, "--state", tmp_path / "state", "--trap-id", "bay-1"]


@pytest.fixture
def start_trap(command, broker, spawn):
    return lambda *more: spawn(*command, "--broker", broker.url, *more)


def heard_until_stopped(subscriber):
    subscriber.wait_for_status("stopped")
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
    wait_until(lambda: len(late.received) == 3)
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


def test_a_denied_message_raises_an_alert_waits_and_blocks_no_other(trapline, command, broker):
    command += ["--broker", broker.url, "--until-done"]
    acl = broker.folder / "acl"
    acl.write_text("topic readwrite trapline/#\ntopic deny trapline/+/abstentions\n")
    subscriber = broker.start("allow_anonymous true", f"acl_file {acl}").subscribe()
    done = trapline(*command)
    assert done.status == 1
    assert len(heard_until_stopped(subscriber)) == 7
    (alert,) = subscriber.messages("alerts")
    assert (alert["condition"], "Not authorized" in alert["detail"]) == ("message_refused", True)
    broker.stop()
    subscriber = broker.start().subscribe()
    assert trapline(*command).status == 0
    assert [message["seq"] for message in heard_until_stopped(subscriber)] == [2, 3, 10]
    assert subscriber.messages("alerts")[0]["state"] == "cleared"


@pytest.mark.parametrize(
    ("protocol", "limit"),
    [("5", "max_packet_size"), ("5", "message_size_limit"), ("3.1.1", "max_packet_size")],
)
def test_an_oversized_message_raises_an_alert_waits_and_blocks_no_other(
    trapline, command, broker, tmp_path, protocol, limit
):
    (tmp_path / "trap.toml").write_text(f'[mqtt]\nprotocol = "{protocol}"')
    subscriber = broker.start("allow_anonymous true", f"{limit} 1200").subscribe()
    done = trapline(
        *command, "--config", tmp_path / "trap.toml", "--broker", broker.url, "--until-done"
    )
    assert (done.status, "2 messages are stored but not delivered" in done.err) == (1, True)
    assert {message["seq"] for message in heard_until_stopped(subscriber)} == {1, *range(4, 10)}
    assert subscriber.messages("alerts")[0]["condition"] == "message_refused"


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


def test_a_running_trap_reaches_a_broker_that_starts_late(start_trap, broker):
    start_trap()
    time.sleep(6)
    subscriber = broker.start().subscribe()
    wait_until(lambda: subscriber.messages("counts"), 35)


def test_a_backlog_keeps_within_the_brokers_receive_maximum(trapline, command, broker, tmp_path):
    with open_store(tmp_path / "state") as db, db.atomic():
        outbox = Outbox(db, "bay-1")
        for _ in range(300):
            outbox.add(Alert(condition="disk_low", state="cleared", detail=None), clock.now())
    subscriber = broker.start("allow_anonymous true", "max_inflight_messages 10").subscribe()
    with closing(Cable(broker.port, delay_s=0.02)) as cable:
        assert trapline(*command, "--broker", cable.url, "--until-done").status == 0
    (connection,) = cable.connections
    assert 5 < connection.most_in_flight <= 10
    assert [message["seq"] for message in heard_until_stopped(subscriber)] == list(range(1, 309))


def test_a_running_trap_delivers_what_was_denied_once_the_acl_is_mended(
    start_site, broker, card, monkeypatch
):
    monkeypatch.setattr("trapline.mqtt.refusals._PROBE_EVERY_S", 0.5)
    # As after an hour of refusals.
    monkeypatch.setattr("trapline.mqtt.refusals._FIRST_RETRY_S", 3600)
    acl = broker.folder / "acl"
    acl.write_text("topic readwrite #\ntopic deny trapline/+/abstentions\n")
    subscriber = broker.start("allow_anonymous true", f"acl_file {acl}").subscribe()
    start_site(mqtt={"broker": broker.url}).show(card.pixels)
    wait_until(lambda: subscriber.messages("alerts"))
    time.sleep(1.5)
    acl.write_text("topic readwrite #\n")
    broker.signal(signal.SIGHUP)
    wait_until(lambda: subscriber.messages("alerts")[-1]["state"] == "cleared")
    assert len({one["seq"] for one in subscriber.messages("abstentions")}) == card.abstentions
    assert subscriber.statuses() == ["online"]


def test_a_server_that_is_no_broker_does_not_end_the_attempts(start_trap, broker):
    with socket.create_server(("127.0.0.1", broker.port)) as impostor:
        start_trap()
        # A web server, a CONNACK cut short, and a PUBACK that nobody asked for.
        for nonsense in (b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\x20\x01\x00", b"\x40\x02\x00\x07"):
            impostor.settimeout(35)
            with impostor.accept()[0] as client:
                client.recv(1000)
                client.sendall(nonsense)
    subscriber = broker.start().subscribe()
    wait_until(lambda: subscriber.messages("counts"), 35)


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


def test_a_restarted_broker_gets_its_retained_messages_back(start_trap, broker):
    subscriber = broker.start().subscribe()
    start_trap()
    last = wait_until(lambda: subscriber.messages("counts")[2:])
    assert subscriber.command("bay-1", "resend", from_seq=8)["ok"]
    wait_until(lambda: len(subscriber.messages("counts")) == 4)
    time.sleep(0.3)
    broker.stop()
    late = broker.start().subscribe()
    assert wait_until(lambda: late.messages("counts")) == last
    assert wait_until(lambda: late.messages("health"))[0]["last_seq"] == 8


def test_resend_repeats_a_range_and_leaves_the_retained_counts_alone(start_trap, broker):
    subscriber = broker.start().subscribe()
    start_trap()
    wait_until(lambda: len(subscriber.messages()) == 8)
    assert subscriber.command("bay-1", "resend", from_seq=3, to_seq=5)["resent"] == 3
    wait_until(lambda: len(subscriber.messages()) == 11)
    assert subscriber.messages()[8:] == subscriber.messages()[2:5]
    late = broker.subscribe()
    assert wait_until(late.messages)[0]["seq"] == 8
    for wrong in ({}, {"from_seq": 9}, {"from_seq": 5, "to_seq": 4}, {"from_seq": 10**30}):
        assert not subscriber.command("bay-1", "resend", **wrong)["ok"]


def test_commands_are_opt_in_and_never_stale_or_repeated(spawn, broker, pi, tmp_path):
    config = tmp_path / "trap.toml"
    config.write_text(
        f'trap_id = "t"\nstate = "s"\n[camera]\nsource = "picamera2"\nwarm_up_s = 0\n'
        f'[mqtt]\nbroker = "{broker.url}"\ncommands = ["capture"]'
    )
    subscriber = broker.start().subscribe()
    early = {"id": "early", "action": "capture", "expires": "2099-01-01T00:00:00Z"}
    subscriber.publish("trapline/t/command", json.dumps(early), retain=True)
    trap = spawn("run", "--config", config)
    assert "retained" in wait_until(lambda: subscriber.messages("command/result"))[0]["detail"]
    wait_until(lambda: subscriber.messages("counts"))
    pi.show(photo(scatter(10)))
    for junk in (b"", b"\xff", b"[]", b"[" * 3000, b"x" * 100_000):
        subscriber.publish("trapline/t/command", junk)
    wait_until(lambda: len(subscriber.messages("command/result")) == 5)

    assert "is off" in subscriber.command("t", "new_card")["detail"]
    assert "retained" in subscriber.command("t", "capture", retain=True)["detail"]
    subscriber.publish("trapline/t/command", b"", retain=True)
    wait_until(lambda: len(subscriber.messages("command/result")) == 8)
    assert "expired" in subscriber.command("t", "capture", expires="2026-01-01T00:00:00Z")["detail"]
    assert len(subscriber.messages("counts")) == 1
    answer = subscriber.command("t", "capture", id="once")
    assert (answer["ok"], answer["command_id"], "seq" in answer) == (True, "once", False)
    assert wait_until(lambda: subscriber.messages("counts")[1:])[0]["new"]["whitefly"] == 1

    trap.terminate()
    trap.wait()
    config.write_text(config.read_text().replace('"capture"', '"capture", "new_card"'))
    spawn("run", "--config", config)
    wait_until(lambda: len(subscriber.messages("counts")) == 3)
    assert "has been used" in subscriber.command("t", "capture", id="once")["detail"]
    assert subscriber.command("t", "new_card")["ok"]
    closed = wait_until(lambda: subscriber.messages("cards")[1:])[0]
    assert (closed["event"], closed["by"]) == ("closed", "person")


@pytest.fixture
def shipped_broker(broker):
    """The broker's config as it ships, with this test's port, certificates and users."""
    folder, authority = broker.folder, trustme.CA()
    (folder / "certs").mkdir()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name, subject in (("certs/broker", "127.0.0.1"), ("client", "bay-1.invalid")):
        issued = authority.issue_cert(subject)
        issued.cert_chain_pems[0].write_to_path(folder / f"{name}.pem")
        issued.private_key_pem.write_to_path(folder / f"{name}.key")
    (folder / "trapline.passwords").write_text("bay-1:s3cr t\nbay-2:s3cr t\nsubscriber:x\n")
    subprocess.run([program("mosquitto_passwd"), "-U", folder / "trapline.passwords"], check=True)
    shutil.copy(ROOT / "systemd/mosquitto/trapline.acl", folder)
    shipped = (ROOT / "systemd/mosquitto/trapline.conf").read_text()
    settings = [shipped.replace("listener 8883", "").replace("/etc/mosquitto", str(folder))]
    settings.append(f"persistence_location {folder}/")

    def log_in(client):
        client.username_pw_set("subscriber", "x")
        client.tls_set(folder / "ca.pem", folder / "client.pem", folder / "client.key")

    (folder / "password").write_text("s3cr t\r\n", encoding="utf-8-sig")
    broker.url = broker.url.replace("mqtt:", "mqtts:")
    return lambda *more: broker.start(*settings, *more).subscribe(log_in)


def secure_config(folder, *lines):
    (folder / "trap.toml").write_text("\n".join(["[mqtt]", 'password_file = "password"', *lines]))
    return "--config", folder / "trap.toml"


def test_the_shipped_broker_config_lets_a_trap_work_and_survives_a_restart(
    shipped_broker, start_trap, broker, tmp_path
):
    subscriber = shipped_broker()
    trap = start_trap(*secure_config(tmp_path, 'ca_file = "ca.pem"'))
    wait_until(lambda: len(subscriber.messages()) == 8)
    assert subscriber.command("bay-1", "resend", from_seq=1, to_seq=1)["ok"]
    trap.terminate()
    subscriber.wait_for_status("stopped")
    broker.stop()
    assert wait_until(shipped_broker().messages)[0]["seq"] == 8


CLIENT = ['ca_file = "ca.pem"', 'cert_file = "client.pem"', 'key_file = "client.key"']


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        (CLIENT, "PASS    broker"),
        ([*CLIENT, 'protocol = "3.1.1"'], "3.1.1 hides"),
        (CLIENT[:1], "FAIL    broker"),
        (CLIENT[1:], "CERTIFICATE_VERIFY_FAILED"),
        ([*CLIENT, 'username = "bay-2"'], "broker's ACL"),
        ([*CLIENT, 'username = "nobody"'], "user and password"),
        (['ca_file = "password"'], "mqtt.ca_file"),
    ],
)
def test_certificates_passwords_and_the_acl_are_checked(
    shipped_broker, trapline, command, broker, tmp_path, lines, verdict
):
    shipped_broker("require_certificate true", f"cafile {tmp_path}/ca.pem")
    done = trapline("check", *command[1:], "--broker", broker.url, *secure_config(tmp_path, *lines))
    assert verdict in done.out
    assert "s3cr" not in done.out + done.err


def test_every_message_fits_its_published_schema(start_trap, broker, photos):
    for name, schema in schemas().items():
        assert json.loads((ROOT / "docs/schemas" / name).read_text()) == schema, "make schemas"
    cv2.imwrite(str(photos / "2026-06-05_10-00-00.jpg"), photo(scatter(5)))
    cv2.imwrite(str(photos / "2026-06-05_11-00-00.jpg"), photo(scatter(8)))
    (photos / "empty.jpg").touch()
    subscriber = broker.start().subscribe()
    start_trap()
    wait_until(lambda: subscriber.messages("alerts"))
    subscriber.command("bay-1", "resend", from_seq=1, to_seq=1)
    for name, schema in schemas().items():
        messages = subscriber.messages("bay-1/" + name.removesuffix(".json").replace("-", "/"))
        assert messages, name
        for message in messages:
            jsonschema.validate(message, schema)
            assert message.keys() <= schema["properties"].keys()
