"""The inbox reads and writes MQTT's packets itself, so it is held to paho's and Mosquitto's."""

import random

import pytest
from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from broker import wait_until
from trapline_fleet.intake.inbox import Delivery, Inbox


@pytest.mark.parametrize("protocol", [MQTTv5, MQTTv311])
def test_it_reads_packets_of_any_size_cut_anywhere(broker, protocol):
    rng, confirmed = random.Random(0), []
    client = Client(CallbackAPIVersion.VERSION2, protocol=protocol)
    sender = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
    whole = client._sock_recv
    client._sock_recv = lambda size: whole(min(size, rng.choice([1, 1, 2, 3, 50, 30_000])))
    client.on_publish = lambda *_: confirmed.append(True)
    inbox = Inbox(client, protocol == MQTTv5)
    sent = [Delivery("trapline/é/kept", b"old", is_retained=True)]

    def turn():
        assert not sender.loop(0)
        assert not inbox.poll(0.01)

    def receive(number):
        received = []
        for _ in range(2_000):
            turn()
            received += inbox.deliveries
            assert not inbox.acknowledge()
            if len(received) == number:
                break
        return received

    # With one in flight, a wrong acknowledgement stops the rest.
    broker.start("allow_anonymous true", "max_inflight_messages 1", "set_tcp_nodelay true")
    limits = Properties(PacketTypes.CONNECT)
    limits.ReceiveMaximum = 1
    client.connect("127.0.0.1", broker.port, properties=limits if protocol == MQTTv5 else None)
    sender.connect("127.0.0.1", broker.port)
    kept = sender.publish(sent[0].topic, sent[0].payload, 1, retain=True)
    wait_until(lambda: turn() or kept.is_published())
    client.subscribe("trapline/#", 1)
    wait_until(lambda: turn() or inbox.deliveries)

    for qos in (1, 0):
        for size in (0, 1, 100, 127, 128, 16_384, 300_000):
            properties = Properties(PacketTypes.PUBLISH)
            properties.UserProperty = ("note", "x" * (size % 200))
            sent.append(Delivery(f"trapline/é/{size}", rng.randbytes(size)))
            sender.publish(sent[-1].topic, sent[-1].payload, qos, properties=properties)
    client.publish("elsewhere", "paho still hears its own answers", 1)
    assert sorted(receive(len(sent))) == sorted(sent)
    wait_until(lambda: turn() or confirmed)
