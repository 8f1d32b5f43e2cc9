"""The one message that goes to a trap."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field, model_validator

from trapline.settings import Strict, Whole

_MAX_SEQ = 2**63 - 1


class Identified(BaseModel):
    id: str = Field(min_length=1, max_length=100)


class Command(Strict, Identified):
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
