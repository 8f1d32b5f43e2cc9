"""The workstation's commands and options."""

from argparse import ArgumentParser as Parser
from pathlib import Path

RECIPES = ("trapline", "plain", "reweighted", "resampled", "ida", "ida-cft", "crop-paper")


def _species(parser: Parser) -> None:
    parser.add_argument(
        "--species", type=Path, metavar="FILE", help="a CSV of labels, with names, roles, taxonomy"
    )


def _strangers(parser: Parser) -> None:
    parser.add_argument(
        "--strangers",
        type=Path,
        action="append",
        metavar="DIR",
        help="pictures of single things that should be refused; may be repeated",
    )


def _data(parser: Parser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    check = actions.add_parser("check", help="say what a labelled folder holds, and what is wrong")
    check.set_defaults(handler="data:check")
    check.add_argument("folder", type=Path, metavar="DIR")
    check.add_argument("--json", action="store_true", help="print one JSON object")
    check.add_argument("--sheet", type=Path, metavar="FILE", help="where the contact sheet goes")
    download = actions.add_parser("download", help="fetch the public set of greenhouse cards")
    download.set_defaults(handler="data:download")
    download.add_argument("--out", type=Path, required=True, metavar="DIR", help="an empty folder")
    download.add_argument("--url", help="a mirror of its zip archive")


def _train(parser: Parser) -> None:
    parser.add_argument("data", type=Path, nargs="+", metavar="DATA", help="labelled folders")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN", help="the run's folder")
    _species(parser)
    parser.add_argument("--preset", choices=["full", "quick"], default="full", help="how long")
    parser.add_argument(
        "--from",
        dest="start",
        type=Path,
        metavar="RUN",
        help="add DATA to this earlier run; the word starter begins with the starter's weights",
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="a TOML recipe")
    parser.add_argument("--recipe", choices=RECIPES, help="the classifier's; default: trapline")
    parser.add_argument("--classifier", metavar="MODEL", help="a timm model; default: MobileNetV3")
    parser.add_argument(
        "--detector",
        metavar="MODEL",
        help="slim (default), mobilenetv3, starter, a config such as yolo11n.yaml, or a .pt file",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    for option, purpose in (
        ("--calibrate", "keep photos with such a name for setting thresholds"),
        ("--leave-out", "keep photos with such a name for the test"),
    ):
        parser.add_argument(option, action="append", metavar="PATTERN", help=purpose)


def _export(parser: Parser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a folder made by `trapline train`")
    parser.add_argument("--out", type=Path, required=True, metavar="BUNDLE", help="a folder")
    parser.add_argument(
        "--gate",
        choices=["energy", "softmax", "mahalanobis"],
        default="energy",
        help="the score that refuses strangers; default: %(default)s",
    )
    parser.add_argument(
        "--int8", action="store_true", help="add INT8 where it agrees and is faster"
    )
    parser.add_argument("--tensorrt", action="store_true", help="also build this machine's engines")


def _evaluate(parser: Parser) -> None:
    parser.add_argument("model", type=Path, metavar="RUN_OR_BUNDLE", help="or the word starter")
    parser.add_argument(
        "data", type=Path, nargs="*", metavar="DATA", help="default: a run's own test photos"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("trapline-report"),
        metavar="DIR",
        help="default: %(default)s",
    )
    _species(parser)
    _strangers(parser)
    parser.add_argument("--json", action="store_true", help="also print the figures")
    parser.add_argument(
        "--vote",
        type=int,
        default=200,
        metavar="N",
        help="how many insects get the 100 passes; default: %(default)s",
    )
    parser.add_argument("--views", choices=["paper", "trap"], default="paper", help="of the passes")
    parser.add_argument(
        "--dropout", choices=["head", "everywhere"], default="head", help="of the passes"
    )


def _study(parser: Parser) -> None:
    parser.add_argument("name", choices=["crops", "long-tail", "ood"])
    parser.add_argument("data", type=Path, metavar="DATA", help="a labelled folder")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the results")
    _strangers(parser)
    parser.add_argument(
        "--effort", type=float, default=1.0, metavar="N", help="train this many times as long"
    )
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="overrules every model's recipe"
    )


COMMANDS = (
    ("data", "data:check", _data, "check a labelled folder, or download a public one"),
    ("train", "workstation:train", _train, "train a detector and a classifier"),
    ("export", "workstation:export", _export, "make a calibrated bundle and its report from a run"),
    ("evaluate", "workstation:evaluate", _evaluate, "measure a run or a bundle on labelled photos"),
    ("study", "workstation:study", _study, "compare training methods on a labelled folder"),
)
