"""The `trapline` command. Each subcommand's module loads only when it is called."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from trapline.cli.arguments import build_parser
from trapline.errors import TraplineError
from trapline.text import one_line

SUCCESS, SOME_FAILED, WRONG_USAGE = 0, 1, 2
_INTERRUPTED, _PIPE_CLOSED = 130, 141

log = logging.getLogger("trapline")


class _LogAboveProgress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(one_line(self.format(record)), file=sys.stderr)


_HANDLER = _LogAboveProgress()


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    for package in ("trapline", "trapline_training", "trapline_export", "trapline_fleet"):
        logging.getLogger(package).setLevel(logging.INFO)
        logging.getLogger(package).addHandler(_HANDLER)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the locale cannot spell must not end the command.
        encoding = "utf-8" if getattr(args, "csv", False) else None
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    module, function = args.handler.split(":")
    try:
        status = getattr(import_module(f"trapline.cli.{module}"), function)(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (TraplineError, OSError) as error:
        log.error("trapline: %s", error)
        return WRONG_USAGE
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status
