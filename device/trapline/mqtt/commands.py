"""Requests that come over MQTT."""

from collections.abc import Callable, Mapping
from typing import Literal

from paho.mqtt.client import MQTTMessage
from pydantic import AwareDatetime, BaseModel, Field, ValidationError, model_validator
from sqlite_utils import Database

from trapline import clock
from trapline.errors import TraplineError
from trapline.ledger.requests import note_request, was_answered
from trapline.mqtt.messages import CommandResult
from trapline.settings import Strict, Whole, describe

_MAX_SEQ = 2**63 - 1


class _Identified(BaseModel):
    id: str = Field(min_length=1, max_length=100)


class Command(Strict, _Identified):
    """A request to a trap. Its ID must never have been used before."""

    action: Literal["resend", "capture", "new_card"]
    expires: AwareDatetime
    # For `resend`. Both ends are included.
    from_seq: Whole | None = Field(default=None, ge=1, le=_MAX_SEQ)
    to_seq: Whole = Field(default=_MAX_SEQ, ge=1, le=_MAX_SEQ)

    @model_validator(mode="after")
    def _has_a_range(self) -> "Command":
        if self.action == "resend" and (self.from_seq is None or self.from_seq > self.to_seq):
            raise ValueError("resend needs a from_seq, and a to_seq that is not smaller, if any")
        return self


Actions = Mapping[str, Callable[[Command], str]]


def obey(
    message: MQTTMessage, actions: Actions, db: Database, clock_trusted: bool
) -> CommandResult:
    """`actions` has those that this trap allows."""
    command_id = None
    try:
        command_id = _Identified.model_validate_json(message.payload).id
        command = Command.model_validate_json(message.payload)
        key = f"mqtt {command_id}"
        if message.retain:
            raise TraplineError("ignored: it is retained, and so could be of any age")
        if was_answered(db, key):
            raise TraplineError("ignored: this ID has been used")
        if command.action not in actions:
            raise TraplineError(f"{command.action} is off; add it to mqtt.commands in the config")
        if clock_trusted and command.expires < clock.now():
            raise TraplineError("ignored: it has expired")
        if not clock_trusted and command.action != "resend":
            raise TraplineError("ignored: the trap's clock is wrong, so it may have expired")
        with db.atomic():
            detail = actions[command.action](command)
            note_request(db, key, True, detail)
    except ValidationError as error:
        return CommandResult(command_id=command_id, ok=False, detail=describe(error))
    except TraplineError as error:
        return CommandResult(command_id=command_id, ok=False, detail=str(error))
    return CommandResult(command_id=command_id, ok=True, detail=detail)
