"""Strict settings: unknown keys and wrong values are errors that name the key."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tomli
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from trapline.errors import ConfigError

# TOML has numbers of its own, so `true` or "10" in their place is a slip.
Number = Annotated[float, Field(strict=True)]
Whole = Annotated[int, Field(strict=True)]

# For the kinds of fault that pydantic describes in Python's terms.
_CAUSES = {
    "extra_forbidden": "unknown key, or in the wrong [section]",
    "missing": "it is missing",
    "string_type": "it must be text, in quotes",
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "it must be a number"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "it must be a whole number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "it must be true or false"),
    **dict.fromkeys(("list_type", "tuple_type"), "it must be a list, in square brackets"),
    **dict.fromkeys(("dict_type", "model_type"), "it must be a section of keys and values"),
}
# What people type on a line that TOML refuses, and what to do about it.
_SLIPS = {
    r"[\u2018-\u201f]": "use straight quotes, not curly ones",
    r"[\xa0\u200b\u202f\u3000\ufeff]": "the line has an invisible character; type it again",
    r'= *"[^"]*\\': "put text with backslashes in single quotes",
    r"= *-?\d+,\d+\s*(#|$)": "write a number with a decimal point and no commas",
    r"= *(?!true|false)(?i:true|false|yes|no|on|off)\s*(#|$)": "write true or false, in lower case",
    r"^\s*```": "delete the lines of backticks, which only frame an example",
    r"^\s*(;|//)": "a comment begins with #",
    r"^\s*[\w.]+\s*:": "write key = value",
    r"= *(?!true|false)[^-+\s\d\"'\[{#]": "put text in quotes",
}


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Settings = TypeVar("Settings", bound=Strict)


def _beside_the_file(path: object, info: ValidationInfo) -> Path:
    if not (path and isinstance(path, str | Path)):
        raise ValueError("give a path, in quotes")
    # In double quotes, TOML reads the \t of C:\traps as a tab.
    if isinstance(path, str) and re.search(r"[\x00-\x1f]", path):
        raise ValueError("put a path with backslashes in single quotes")
    return (info.context or Path()) / Path(path).expanduser()


# Relative to the settings file, not to wherever a service happens to start.
SettingsPath = Annotated[Path, BeforeValidator(_beside_the_file)]


def plain_cause(fault: Mapping[str, Any]) -> str:
    """Word one of pydantic's faults for a user."""
    if fault["type"] in ("float_type", "int_type") and isinstance(fault["input"], str):
        return f"{_CAUSES[fault['type']]}, without quotes"
    if fault["type"] == "too_long":
        return f"it must have at most {fault['ctx']['max_length']} values"
    text = _CAUSES.get(fault["type"], fault["msg"].removeprefix("Value error, "))
    return re.sub(r"^(Input|String) should", "it must", text)


def describe(error: ValidationError) -> str:
    """Say what is wrong with each key. Values are left out, since they may hold a password."""
    return "; ".join(
        ".".join(map(str, fault["loc"])) + (": " if fault["loc"] else "") + plain_cause(fault)
        for fault in error.errors()
    )


def _advice(text: str, error: tomli.TOMLDecodeError) -> str:
    # Before tomli 2.1, only the message has the line. At the end of the file it has none.
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    return next((f"; {advice}" for slip, advice in _SLIPS.items() if re.search(slip, line)), "")


def load_settings(kind: type[Settings], path: Path | None, **overrides: Any) -> Settings:
    """Read a TOML file, if any; overrides that are not None win, and tables merge."""
    values: dict[str, Any] = {}
    if path is not None:
        try:
            text = path.read_text(encoding="utf-8-sig")
            values = tomli.loads(text)
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise ConfigError(f"{path} is not UTF-8 text; save it as UTF-8") from error
        except tomli.TOMLDecodeError as error:
            raise ConfigError(f"{path} is not valid TOML: {error}{_advice(text, error)}") from error
    try:
        return kind.model_validate(_merge(values, overrides), context=path and path.parent)
    except ValidationError as error:
        raise ConfigError(describe(error) + (f" (settings file: {path})" if path else "")) from None


def _merge(values: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    merged = dict(values)
    for key, value in overrides.items():
        if isinstance(value, dict):
            if isinstance(merged.setdefault(key, {}), dict):
                merged[key] = _merge(merged[key], value)
        elif value is not None:
            merged[key] = value.absolute() if isinstance(value, Path) else value
    return merged
