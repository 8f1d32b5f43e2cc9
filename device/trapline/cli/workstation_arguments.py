"""The workstation's commands and options."""

from argparse import ArgumentParser as Parser
from pathlib import Path


def _train(parser: Parser) -> None:
    parser.add_argument("data", type=Path, nargs="+", metavar="DATA", help="labelled folders")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="the run's folder")
    parser.add_argument("--config", type=Path, metavar="FILE", help="a TOML recipe")
    parser.add_argument(
        "--detector",
        metavar="MODEL",
        help="mobilenetv3 (default), a stock config such as yolo11n.yaml, or a .pt checkpoint",
    )
    for option, purpose in (
        ("--calibrate", "keep photos with such a name for setting thresholds"),
        ("--leave-out", "use photos with such a name for nothing"),
    ):
        parser.add_argument(option, action="append", metavar="PATTERN", help=purpose)


def _export(parser: Parser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a folder made by `trapline train`")
    parser.add_argument("--out", type=Path, required=True, metavar="BUNDLE", help="a folder")
    parser.add_argument(
        "--int8", action="store_true", help="add INT8 where it agrees and is faster"
    )
    parser.add_argument("--tensorrt", action="store_true", help="also build this machine's engines")


COMMANDS = (
    ("train", "workstation:train", _train, "train a detector and a classifier"),
    ("export", "workstation:export", _export, "make a calibrated bundle from a training run"),
)
