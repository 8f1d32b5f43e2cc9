"""Requests that come over MQTT."""

from collections.abc import Callable, Mapping

from paho.mqtt.client import MQTTMessage
from pydantic import ValidationError
from sqlite_utils import Database

from trapline import clock
from trapline.errors import TraplineError
from trapline.messages.command import Command, Identified
from trapline.messages.kinds import CommandResult
from trapline.settings import describe
from trapline.store.notices import answer_to, put_answer

# Each returns its detail, and for a `resend` the number of messages that follow.
Actions = Mapping[str, Callable[[Command], tuple[str, int | None]]]


def run_command(
    message: MQTTMessage, actions: Actions, db: Database, clock_trusted: bool
) -> CommandResult:
    """Carry out a command if it is fresh and among the `actions`, and return the answer."""
    command_id = None
    try:
        command_id = Identified.model_validate_json(message.payload).id
        command = Command.model_validate_json(message.payload)
        key = f"mqtt {command_id}"
        if message.retain:
            raise TraplineError("ignored: it is retained, and so could be of any age")
        if answer_to(db, key):
            raise TraplineError("ignored: this ID has been used")
        if command.action not in actions:
            raise TraplineError(f"{command.action} is off; add it to mqtt.commands in the config")
        if clock_trusted and command.expires < clock.now():
            raise TraplineError("ignored: it has expired")
        if not clock_trusted and command.action != "resend":
            raise TraplineError("ignored: the trap's clock is wrong, so it may have expired")
        with db.atomic():
            detail, resent = actions[command.action](command)
            put_answer(db, key, True, detail)
    except ValidationError as error:
        return CommandResult(command_id=command_id, ok=False, detail=describe(error))
    except TraplineError as error:
        return CommandResult(command_id=command_id, ok=False, detail=str(error))
    return CommandResult(command_id=command_id, ok=True, detail=detail, resent=resent)
