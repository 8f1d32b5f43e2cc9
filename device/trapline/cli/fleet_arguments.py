"""The server's commands and options."""

from argparse import ArgumentParser as Parser
from pathlib import Path


def _database(parser: Parser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="TOML; options override it")
    parser.add_argument(
        "--db",
        metavar="PATH_OR_URL",
        help="an SQLite file (default: trapline-fleet.db), or postgresql://USER@HOST/NAME",
    )


def _collect(parser: Parser) -> None:
    parser.add_argument("--broker", metavar="URL", help="subscribe to mqtt://HOST:PORT")
    _database(parser)
    parser.add_argument(
        "--web", metavar="HOST:PORT", help="the page's address, or off (default: 127.0.0.1:8751)"
    )


def _fleet(parser: Parser) -> None:
    parser.add_argument(
        "table",
        nargs="?",
        choices=["service", "days", "cards", "rejects"],
        default="service",
        help="the service list (default), new catches by day, cards' totals, malformed messages",
    )
    _database(parser)
    parser.add_argument("--trap-id", metavar="ID", help="default: every trap")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print one JSON line a row")
    formats.add_argument("--csv", action="store_true", help="print the table as CSV")


COMMANDS = (
    ("collect", "collect:collect", _collect, "store what many traps publish, and serve their page"),
    ("fleet", "collect:fleet", _fleet, "show what a collector has stored"),
)
