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


COMMANDS = (("collect", "collect:collect", _collect, "store what many traps publish"),)
