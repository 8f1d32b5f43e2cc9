"""A stage's progress on disk."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from trapline.errors import ConfigError
from trapline.files import write_whole


def write_checkpoint(path: Path, state: dict[str, Any]) -> None:
    torch.save(state, buffer := io.BytesIO())
    write_whole(path, buffer.getvalue())


def read_checkpoint(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
        raise ConfigError(f"{path} is damaged; delete it, and train again") from error


def read_finished(path: Path, steps: int) -> dict[str, Any]:
    saved = read_checkpoint(path) or {"step": 0}
    if saved["step"] < saved.get("of", steps):
        raise ConfigError(
            f"{path} is at step {saved['step']} of {steps}; "
            "repeat the `trapline train` command to finish it"
        )
    return saved
