"""Strict settings: unknown keys and wrong values are errors that name the key."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import tomli
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

from trapline.errors import ConfigError

# TOML has numbers of its own, so `true` or "10" in their place is a slip.
Number = Annotated[float, Field(strict=True)]
Whole = Annotated[int, Field(strict=True)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


Settings = TypeVar("Settings", bound=Strict)


def _beside_the_file(path: object, info: ValidationInfo) -> Path:
    if not (path and isinstance(path, str | Path)):
        raise ValueError("give a path, in quotes")
    return (info.context or Path()) / Path(path).expanduser()


# Relative to the settings file, not to wherever a service happens to start.
SettingsPath = Annotated[Path, BeforeValidator(_beside_the_file)]


def describe(error: ValidationError) -> str:
    """Say what is wrong with each key. Values are left out, since they may hold a password."""
    return "; ".join(
        ".".join(map(str, fault["loc"]))
        + (": " if fault["loc"] else "")
        + (
            "unknown key, or in the wrong [section]"
            if fault["type"] == "extra_forbidden"
            else fault["msg"].removeprefix("Value error, ")
        )
        for fault in error.errors()
    )


def load_settings(kind: type[Settings], path: Path | None, **overrides: Any) -> Settings:
    """Read a TOML file, if any; overrides that are not None win, and tables merge."""
    values: dict[str, Any] = {}
    if path is not None:
        try:
            values = tomli.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise ConfigError(f"{path} is not UTF-8 text; save it as UTF-8") from error
        except tomli.TOMLDecodeError as error:
            raise ConfigError(f"{path} is not valid TOML: {error}") from error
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
