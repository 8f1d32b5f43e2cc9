"""The message by which Home Assistant discovers a trap as a device with sensors."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from trapline import __version__
from trapline.config import TrapConfig
from trapline.messages.envelope import topic_of

_INSECTS = {"unit_of_measurement": "insects", "icon": "mdi:bug"}


class Discovery(NamedTuple):
    topic: str
    payload: str
    # Where Home Assistant says `online` each time that it starts.
    birth_topic: str


def discovery_of(config: TrapConfig, labels: Iterable[str]) -> Discovery:
    device_id, prefix = _slug(config.trap_id), config.mqtt.discovery_prefix
    sensors = _trap_sensors(topic_of(config.trap_id, "health"))
    sensors |= _count_sensors(
        "abstentions",
        "Not named",
        "value_json.abstentions.on_card",
        "(value_json.lifetime | default(none) or {}).get('abstentions')",
    )
    for label in labels:
        # A JSON string is also a string to the template language.
        text = json.dumps(label, ensure_ascii=False)
        sensors |= _count_sensors(
            f"species_{_slug(label)}",
            label,
            f"(value_json.on_card or {{}}).get({text})",
            f"(value_json.lifetime | default(none) or {{}}).get('counts', {{}}).get({text})",
        )
    payload = {
        "device": {
            "identifiers": [f"trapline_{device_id}"],
            "name": f"Trapline {config.trap_id}",
            "model": "Trapline",
            "sw_version": __version__,
        },
        "origin": {"name": "Trapline", "sw_version": __version__},
        "availability": [
            {
                "topic": topic_of(config.trap_id, "status"),
                "value_template": "{{ 'online' if value == 'online' else 'offline' }}",
            }
        ],
        "qos": 1,
        "components": {
            key: {
                "platform": "sensor",
                "unique_id": f"trapline_{device_id}_{key}",
                "state_topic": topic_of(config.trap_id, "counts"),
                **sensor,
            }
            for key, sensor in sensors.items()
        },
    }
    topic = f"{prefix}/device/{device_id}/config"
    return Discovery(topic, json.dumps(payload, separators=(",", ":")), f"{prefix}/status")


def _count_sensors(key: str, name: str, on_card: str, caught: str) -> dict[str, dict[str, Any]]:
    """Make a label's two sensors. Null renders as "None", which is shown as unknown."""
    return {
        f"{key}_on_card": _sensor(
            f"{name} on card", on_card, state_class="measurement", **_INSECTS
        ),
        # Not "total_increasing", which would take a correction downwards for a reset.
        f"{key}_caught": _sensor(
            f"{name} caught",
            # A total that stood still while the camera is blind would graph as a day's zero.
            f"{caught} if value_json.quality == 'ok' else none",
            state_class="total",
            last_reset_value_template="{{ (value_json.lifetime | default(none) or {})"
            ".get('since', '') }}",
            **_INSECTS,
        ),
    }


def _trap_sensors(health_topic: str) -> dict[str, dict[str, Any]]:
    diagnostic = {"state_topic": health_topic, "entity_category": "diagnostic"}
    return {
        "quality": _sensor("Picture", "value_json.quality", icon="mdi:camera"),
        "last_frame": _sensor("Last photo", "value_json.time", device_class="timestamp"),
        "coverage": _sensor(
            "Card covered",
            "none if value_json.coverage is none else (100 * value_json.coverage) | round(1)",
            state_class="measurement",
            unit_of_measurement="%",
        ),
        "problem": _sensor(
            "Alert",
            "'ON' if value_json.alerts or value_json.cause else 'OFF'",
            platform="binary_sensor",
            device_class="problem",
            state_topic=health_topic,
            json_attributes_topic=health_topic,
            json_attributes_template="{{ {'alerts': value_json.alerts} | tojson }}",
        ),
        "disk_free": _sensor(
            "Disk free",
            "value_json.disk_free_mb",
            device_class="data_size",
            state_class="measurement",
            unit_of_measurement="MB",
            **diagnostic,
        ),
        "temperature": _sensor(
            "Board temperature",
            "value_json.temperature_c",
            device_class="temperature",
            state_class="measurement",
            unit_of_measurement="°C",
            **diagnostic,
        ),
    }


def _sensor(name: str, expression: str, **settings: str) -> dict[str, Any]:
    return {"name": name, "value_template": f"{{{{ {expression} }}}}", **settings}


def _slug(text: str) -> str:
    """Turn text into an ID of safe characters, which no other text shares."""
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", text)
    return text if plain == text else f"{plain}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"
