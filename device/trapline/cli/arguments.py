"""The parser, with the trap's and the server's commands and options."""

import argparse
from pathlib import Path

from trapline import __version__
from trapline.cli import workstation_arguments

Parser = argparse.ArgumentParser


def build_parser() -> Parser:
    parser = Parser(prog="trapline", description="Count insects on sticky cards.")
    parser.add_argument("--version", action="version", version=f"trapline {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, handler, add_options, summary in (
        ("demo", "demo:demo", _demo, "run the whole trap on a simulated card"),
        ("count", "count:count", _count, "count the insects on still photos"),
        ("teach", "teach:teach", _teach, "add species to a bundle, from a few examples of each"),
        ("run", "run:run", _run, "run the trap: count, store and publish each frame"),
        ("report", "report:report", _report, "show a trap's catches by card and day"),
        ("card", "card:card", _card, "list a trap's cards, declare a new one, or undo a change"),
        ("check", "check:check", _check, "check a trap's camera, model, disk, clock and broker"),
        ("model", "model:model", _bundles, "show, install or roll back a trap's bundle"),
        ("page", "page:page", _page, "show the link and QR code of a trap's page"),
        ("review", "review:review", _review, "export the catches that people have named"),
        ("simulate", "simulate:simulate", _simulate, "write a time-lapse whose truth is known"),
        *workstation_arguments.COMMANDS,
        (
            "collect",
            "collect:collect",
            _collect,
            "store what many traps publish, and serve their page",
        ),
        ("fleet", "collect:fleet", _fleet, "show what a collector has stored"),
    ):
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(handler=handler)
        add_options(command)
    return parser


def _config(parser: Parser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="TOML; options override it")


def _model(parser: Parser) -> None:
    parser.add_argument("--model", type=Path, metavar="BUNDLE", help="default: the starter bundle")


def _broker(parser: Parser) -> None:
    parser.add_argument("--broker", metavar="URL", help="publish to mqtt://HOST:PORT")


def _web(parser: Parser) -> None:
    parser.add_argument(
        "--web", metavar="HOST:PORT", help="where the page is, or off (default: 127.0.0.1:8750)"
    )


def _formats(parser: Parser, json_help: str) -> argparse._MutuallyExclusiveGroup:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--json", action="store_true", help=json_help)
    group.add_argument("--csv", action="store_true", help="print the table as CSV")
    return group


def _demo(parser: Parser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("trapline-demo"),
        metavar="DIR",
        help="where the pictures go (default: %(default)s)",
    )
    _broker(parser)
    _web(parser)


def _count(parser: Parser) -> None:
    parser.add_argument("photos", type=Path, nargs="+", metavar="PHOTO_OR_DIR")
    _model(parser)
    _formats(parser, "print one JSON line a photo, with every insect")
    parser.add_argument("--annotate", type=Path, metavar="DIR", help="save marked-up copies here")
    parser.add_argument(
        "--crops", type=Path, metavar="DIR", help="save a picture of each insect, to sort and teach"
    )


def _teach(parser: Parser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        metavar="DATA",
        help="photos with boxes, a folder for each class, or what `trapline review` writes",
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="BUNDLE",
        help="a new folder, or the bundle to update",
    )
    _model(parser)


def _state(parser: Parser) -> None:
    _config(parser)
    parser.add_argument("--state", type=Path, metavar="DIR", help="default: trapline-state")


def _trap(parser: Parser) -> None:
    _state(parser)
    parser.add_argument(
        "--source",
        metavar="DIR_OR_CAMERA",
        help="a folder, a video file, picamera2, csi, usb, /dev/videoN or rtsp://...",
    )
    _broker(parser)
    parser.add_argument("--trap-id", metavar="ID", help="default: derived from the hardware")
    _model(parser)


def _check(parser: Parser) -> None:
    _trap(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--send-test", action="store_true", help="send a test to notify.urls")


def _bundles(parser: Parser) -> None:
    parser.add_argument(
        "action", nargs="?", choices=["show", "install", "rollback"], default="show"
    )
    parser.add_argument(
        "bundle", nargs="?", type=Path, metavar="BUNDLE", help="what to install, or starter"
    )
    _state(parser)


def _run(parser: Parser) -> None:
    _trap(parser)
    _web(parser)
    parser.add_argument(
        "--until-done", action="store_true", help="end after the last photo; do not wait for more"
    )


def _report(parser: Parser) -> None:
    _state(parser)
    formats = _formats(parser, "print one JSON object")
    formats.add_argument("--catches", action="store_true", help="print every single catch as CSV")
    formats.add_argument(
        "--camtrap-dp", type=Path, metavar="DIR", help="write a Camtrap DP package here"
    )


def _card(parser: Parser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["list", "new", "undo", "redo"],
        default="list",
        help="new: the card has been changed. undo: it has not. redo: the undo was a mistake",
    )
    _state(parser)


def _page(parser: Parser) -> None:
    _state(parser)
    _web(parser)
    parser.add_argument("--new-token", action="store_true", help="shut out every earlier link")


def _review(parser: Parser) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a folder for `teach` or `train`"
    )
    _state(parser)


def _simulate(parser: Parser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="an empty folder")
    for option, default in (("--frames", 72), ("--cards", 1), ("--seed", 0)):
        parser.add_argument(
            option, type=int, default=default, metavar="N", help=f"default: {default}"
        )
    parser.add_argument(
        "--calm", action="store_true", help="insects land, and nothing else happens"
    )
    parser.add_argument(
        "--outdoors", action="store_true", help="a printed card swings before moving leaves"
    )
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="a labelled set; default: drawings"
    )
    parser.add_argument("--recipe", type=Path, metavar="FILE", help="says what its labels mean")


def _database(parser: Parser) -> None:
    _config(parser)
    parser.add_argument(
        "--db",
        metavar="PATH_OR_URL",
        help="an SQLite file (default: trapline-fleet.db), or postgresql://USER@HOST/NAME",
    )


def _collect(parser: Parser) -> None:
    parser.add_argument("--broker", metavar="URL", help="subscribe to mqtt://HOST:PORT")
    _database(parser)
    _model(parser)
    parser.add_argument(
        "--web", metavar="HOST:PORT", help="the page's address, or off (default: 127.0.0.1:8751)"
    )
    parser.add_argument("--send-test", action="store_true", help="only send a test to notify.urls")


def _fleet(parser: Parser) -> None:
    parser.add_argument(
        "table",
        nargs="?",
        choices=["service", "days", "cards", "rejects", "report"],
        default="service",
        help="the service list (default), new catches by day, cards' totals, malformed messages, "
        "or the weekly report as an HTML file",
    )
    _database(parser)
    parser.add_argument("--trap-id", metavar="ID", help="default: every trap")
    _formats(parser, "print one JSON line a row")
    report = parser.add_argument_group("the weekly report")
    report.add_argument("--site", metavar="NAME", help="default: every site")
    report.add_argument("--species", metavar="NAME", help="the one that comes first, or all")
    report.add_argument(
        "--week", metavar="DATE", help="any of its days, or last; default: this week"
    )
    report.add_argument(
        "--out", type=Path, metavar="FILE", help="default: a file named by the site and the date"
    )
