"""JSON Schemas of the messages: `python -m trapline.messages.schemas FOLDER` writes them."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel, create_model

from trapline.messages.command import Command
from trapline.messages.envelope import Envelope, StoredEnvelope
from trapline.messages.kinds import KINDS


def schemas() -> dict[str, dict[str, Any]]:
    """Return each message's JSON Schema, by the name of its file."""
    models: dict[str, type[BaseModel]] = {"command": Command}
    for kind in KINDS.values():
        bases = (kind, StoredEnvelope if kind.durable else Envelope)
        models[kind.topic] = create_model(kind.__name__, __base__=bases, __doc__=kind.__doc__)
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{topic.replace('/', '-')}.json": {**dialect, **model.model_json_schema()}
        for topic, model in models.items()
    }


if __name__ == "__main__":
    for name, schema in schemas().items():
        Path(sys.argv[1], name).write_text(json.dumps(schema, indent=1) + "\n", encoding="utf-8")
