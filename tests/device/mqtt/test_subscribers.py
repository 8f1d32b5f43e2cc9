"""Home Assistant's discovery, and the manual's own client."""

import json
import re
import subprocess
import sys
from ast import literal_eval

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from support import ROOT
from support.broker import wait_until
from support.scenes import photo, scatter
from trapline.config import TrapConfig
from trapline.mqtt.home_assistant import discovery_of
from trapline.mqtt.link import Link
from trapline.simulator import weather

AWKWARD = "a=1+1 #{{ 7 }}'é"


def test_the_manuals_ten_lines_print_counts_abstentions_and_alerts(broker, start_site):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/subscribers.md").read_text(), re.S)
    assert len(code.splitlines()) <= 10
    site = start_site(mqtt={"broker": broker.start().url}, alerts={"blind_frames": 1})
    site.show(photo(scatter(4)))
    code = code.replace('"localhost"', f'"localhost", port={broker.port}')
    client = subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE, text=True)
    with client:
        counts = literal_eval(client.stdout.readline())
        site.show(photo(scatter(4), weather.dark))
        blind = literal_eval(client.stdout.readline()) | literal_eval(client.stdout.readline())
        client.kill()
    assert (counts["card_total"]["whitefly"], counts["abstentions"]["card_total"]) == (2, 1)
    assert (blind["new"], blind["condition"], blind["state"]) == (None, "camera_blind", "raised")


def states(discovery, subscriber):
    """Each entity's state by name, as Home Assistant renders it from the latest messages."""
    latest = {message.topic: message.payload for message in subscriber.received}
    return {
        entity["name"]: ImmutableSandboxedEnvironment()
        .from_string(entity["value_template"])
        .render(value_json=json.loads(latest[entity["state_topic"]]))
        for entity in discovery["components"].values()
    }


def test_home_assistant_learns_each_species_and_sees_no_zero_from_a_blind_camera(
    broker, start_site
):
    def announced():
        sent = [one for one in heard.received if one.topic == "homeassistant/device/bay-1/config"]
        return [json.loads(one.payload) for one in sent]

    def show(*arguments):
        before = len(heard.messages("counts"))
        site.show(photo(*arguments))
        wait_until(lambda: heard.messages("counts")[before:])
        return states(announced()[-1], heard)

    heard = broker.start().subscribe(topic="#")
    site, insects = start_site(mqtt={"broker": broker.url}), scatter(8)
    (first,) = wait_until(announced)
    assert first.keys() >= {"device", "origin", "availability"}
    classes = {one["name"]: one.get("state_class") for one in first["components"].values()}
    assert (classes["whitefly on card"], classes["whitefly caught"]) == ("measurement", "total")

    blind = show(insects, weather.dark)
    assert {blind[name] for name in blind if re.search("on card|caught|covered", name)} == {"None"}
    show(insects[:4])
    lit = show(insects)
    assert [lit[f"whitefly {which}"] for which in ("on card", "caught")] == ["4", "2"]
    assert (lit["Not named caught"], lit["Alert"]) == ("1", "OFF")
    assert show(insects, weather.dark)["whitefly caught"] == "None"

    site.name(site.catches(None), AWKWARD, role="beneficial")
    wait_until(lambda: len(announced()) == 2)
    assert show(insects)[f"{AWKWARD} on card"] == "2"
    assert heard.messages("health")[-1]["roles"][AWKWARD] == "beneficial"
    assert all(re.fullmatch(r"[\w-]+", key, re.ASCII) for key in announced()[-1]["components"])

    heard.publish("homeassistant/status", "online")
    wait_until(lambda: len(announced()) == 3)
    late = broker.subscribe(topic="homeassistant/#")
    assert wait_until(lambda: late.received)[0].retain


def test_trap_ids_that_differ_stay_different_devices():
    topics = {discovery_of(TrapConfig(trap_id=id_), []).topic for id_ in ("a b", "a.b", "a_b")}
    assert len(topics) == 3
    assert all(re.fullmatch(r"homeassistant/device/[\w-]+/config", topic) for topic in topics)


@pytest.mark.parametrize("enabled", [True, False])
def test_a_broker_that_hangs_up_on_discovery_still_gets_the_counts(
    broker, start_site, monkeypatch, caplog, enabled
):
    def publish(link, topic, payload, retain=False):
        if topic.startswith("homeassistant/"):
            tries.append(topic)
            payload += " " * 200_000
        return real_publish(link, topic, payload, retain)

    real_publish, tries = Link.publish, []
    monkeypatch.setattr(Link, "publish", publish)
    heard = broker.start("allow_anonymous true", "max_packet_size 150000").subscribe()
    site = start_site(mqtt={"broker": broker.url, "home_assistant": enabled})
    wait_until(lambda: "it is left out" in caplog.text or not enabled)
    site.show(photo(scatter(4)))
    wait_until(lambda: heard.messages("counts"))
    assert len(tries) == (3 if enabled else 0)
