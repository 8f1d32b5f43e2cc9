"""A real Mosquitto on a free loopback port, and a subscriber to it."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time
import uuid
from datetime import datetime, timedelta, timezone

import pytest
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

_FLEETING = ("/status", "/health", "/command", "/command/result", "/check")


def wait_until(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return outcome


def program(name):
    path = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Broker:
    def __init__(self, folder):
        self.folder = folder
        self._program = program("mosquitto")
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._process = None
        self._subscribers = []

    def start(self, *settings):
        config = self.folder / "mosquitto.conf"
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1"]
        config.write_text("\n".join([*lines, *(settings or ["allow_anonymous true"])]) + "\n")
        self._process = subprocess.Popen([self._program, "-c", config], stderr=subprocess.DEVNULL)
        wait_until(self._listens)
        return self

    def _listens(self):
        assert self._process.poll() is None, "mosquitto ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        while self._subscribers:
            self._subscribers.pop().close()
        if self._process:
            self._process.terminate()
            self._process.wait()

    def crash(self):
        """Lose everything that was not saved. Subscribers connect again by themselves."""
        self._process.kill()
        self._process.wait()

    def signal(self, number):
        self._process.send_signal(number)

    def subscribe(self, prepare=lambda _client: None, topic="trapline/#"):
        self._subscribers.append(Subscriber(self.port, prepare, topic))
        return self._subscribers[-1]


class Subscriber:
    def __init__(self, port, prepare, topic="trapline/#"):
        self.received = []
        subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        self._client.on_message = lambda _c, _u, message: self.received.append(message)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self._client.reconnect_delay_set(0.1, 0.5)
        prepare(self._client)
        self._client.connect("127.0.0.1", port)
        self._client.loop_start()
        assert subscribed.wait(10)

    def wait_for_status(self, status):
        wait_until(lambda: status in self.statuses())

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(10)

    def command(self, trap_id, action, retain=False, **fields):
        """Returns the trap's answer."""
        expires = (datetime.now(timezone.utc) + timedelta(minutes=5)).isoformat()
        command = {"id": str(uuid.uuid4()), "action": action, "expires": expires, **fields}
        answered = len(self.messages("command/result"))
        self.publish(f"trapline/{trap_id}/command", json.dumps(command), retain)
        return wait_until(lambda: self.messages("command/result")[answered:])[0]

    def statuses(self):
        return [m.payload.decode() for m in self.received if m.topic.endswith("/status")]

    def messages(self, topic=""):
        durable = (m for m in self.received if not m.topic.endswith(_FLEETING) or topic)
        return [json.loads(m.payload) for m in durable if m.topic.endswith(topic)]

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()
