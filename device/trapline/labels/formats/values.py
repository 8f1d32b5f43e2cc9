"""Turn a label file's text and records into checked values, or say what is wrong in plain words."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from trapline.labels.photos import DataError
from trapline.settings import plain_cause

_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d*,\d+([eE][-+]?\d+)?\s*")
# Excel translates these, as #N/A to #NV, but always in capitals. The last is LibreOffice's.
_ERROR_VALUE = re.compile(r"#[^\da-z]{2,}(0!)?|Err:\d{3}")
_NOT_UTF8 = "it is not UTF-8 text; save it as UTF-8"
# So alike that `results` is a slip for `result`, but `file_upload_id` is none for `file_upload`.
_MISSPELT = 0.91


def _with_point(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    is_comma = isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value)
    return value.replace(",", ".") if is_comma else value


# A number, which may be written as text, with a decimal point or comma.
Real = Annotated[float, BeforeValidator(_with_point)]


class Record(BaseModel):
    """The fields that are read from one record. An empty field counts as left out."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, extra="allow")

    @property
    def others(self) -> dict[str, Any]:
        return self.model_extra or {}


Kind = TypeVar("Kind", bound=Record)


def parse(kind: type[Kind], fields: Any) -> Kind:
    """Check a record. A DataError names the first wrong field and its value."""
    if not isinstance(fields, dict):
        raise DataError(f"{reprlib.repr(fields)} stands where named fields are needed")
    _refuse_misspelt(kind, tuple(fields))
    try:
        return kind.model_validate({k: v for k, v in fields.items() if v not in (None, "")})
    except ValidationError as error:
        fault = error.errors()[0]
    field, *inner = fault["loc"]
    name = f"a value in {field}" if inner else field
    if fault["type"] == "missing":
        raise DataError(f"{name} is missing")
    value = "empty" if fault["input"] is None else reprlib.repr(fault["input"])
    raise DataError(f"{name} is {value}, but {plain_cause(fault)}")


@lru_cache
def _refuse_misspelt(kind: type[Record], keys: tuple[str, ...]) -> None:
    """Refuse a key that is nearly an absent field's name, since its value would be lost."""
    others = {key.lower(): key for key in keys if key not in kind.model_fields}
    for name in (name for name in kind.model_fields if name not in keys):
        if close := get_close_matches(name.lower(), others, 1, _MISSPELT):
            raise DataError(f"the key {others[close[0]]!r} must be spelt {name!r}")


@contextmanager
def noting(faults: list[str], place: str) -> Iterator[None]:
    """Add any DataError to the faults, with its line or record, so that reading goes on."""
    try:
        yield
    except DataError as error:
        faults.append(f"{place}: {error}")


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put a line or a record before any DataError."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{place}: {error}") from None


def refuse_error_value(name: str) -> None:
    """Refuse what a spreadsheet's failed formula has left in place of a name."""
    if _ERROR_VALUE.fullmatch(name):
        raise DataError(f"{name} is a spreadsheet's error value; put a name in its place")


def record_name(kind: str, number: int, fields: Any) -> str:
    """Name a JSON record by its position, from 1, and by any ID that one could search for."""
    own = fields.get("id") if isinstance(fields, dict) else None
    return f"{kind} {number}" + ("" if own is None else f" (id {own})")


def read_text(path: Path) -> str:
    advice = ', which Excel calls "CSV UTF-8"' if path.suffix.lower() in (".csv", ".tsv") else ""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"line {line}: {_NOT_UTF8}{advice}") from None
    except OSError as error:
        raise DataError(error.strerror) from None
    if "\0" in text:
        raise DataError(_NOT_UTF8 + advice)
    # Files that were joined keep their byte-order marks, and DOS ends one with Ctrl-Z.
    return text.replace("\ufeff", "").rstrip("\x1a")
