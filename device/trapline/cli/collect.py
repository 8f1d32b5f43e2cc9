"""`trapline collect` and `trapline fleet`, which need the `fleet` extra."""

import gc
import json
import signal
import sys
import threading
import time
from argparse import Namespace
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trapline.cli import SUCCESS
from trapline.cli.extras import require_extra
from trapline.errors import ConfigError
from trapline.files import make_folder, write_whole
from trapline.settings import load_settings
from trapline.text import print_table, write_csv

if TYPE_CHECKING:
    from trapline_fleet.settings import FleetConfig

_SHOWN_CHARS = 120
_TABLE_OPTIONS, _REPORT_OPTIONS = ("trap-id", "json", "csv"), ("site", "species", "week", "out")
_OBJECTS_A_COLLECTION = 500_000


def _config_of(args: Namespace, **overrides: Any) -> "FleetConfig":
    require_extra("fleet", "sqlalchemy", "alembic", "msgspec", "psycopg")
    from trapline_fleet.settings import FleetConfig

    # A path here is from the working folder, and one in the file from the file's.
    is_path = args.db and "://" not in args.db
    db = str(Path(args.db).expanduser().absolute()) if is_path else args.db
    return load_settings(FleetConfig, args.config, db=db, **overrides)


def collect(args: Namespace) -> int:
    cards = {"model": args.model}
    config = _config_of(args, mqtt={"broker": args.broker}, web={"listen": args.web}, cards=cards)
    if args.send_test:
        from trapline.cli.check import print_checks
        from trapline.service.notify_checks import notify_checks

        return print_checks(notify_checks(config.notify, "the collector", sends_test=True))
    from trapline_fleet.server import serve

    # A batch is many objects and no cycles. Looking for them would nearly double its cost.
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    stopping = threading.Event()
    for name in (signal.SIGINT, signal.SIGTERM):
        # In a thread, since the signal may come while this one holds the event's lock.
        signal.signal(name, lambda *_: threading.Thread(target=stopping.set).start())
    serve(config, args.config.parent if args.config else Path(), stopping)
    return SUCCESS


def fleet(args: Namespace) -> int:
    config = _config_of(args)
    is_report = args.table == "report"
    for option in _TABLE_OPTIONS if is_report else _REPORT_OPTIONS:
        if getattr(args, option.replace("-", "_")) not in (None, False):
            raise ConfigError(f"`trapline fleet {args.table}` takes no --{option}")
    return _write_report(args, config) if is_report else _print_table(args, config)


def _write_report(args: Namespace, config: "FleetConfig") -> int:
    from trapline_fleet.storage.database import Database
    from trapline_fleet.views.weeks.histories import Histories
    from trapline_fleet.views.weeks.sources import read_fleet
    from trapline_fleet.web.report import weekly_report

    histories = Histories(config.service.rising_factor)
    with closing(Database(config.db)) as database, database.reading() as connection:
        now = time.time()
        whole = read_fleet(connection, config.service, config.alerts, histories, now, args.week)
    report = weekly_report(whole, args.site, args.species)
    path = args.out or Path()
    path = path / report.file_name if path.is_dir() else path
    # A slip such as `--out fleet.db` must not cost the database.
    if path.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"--out {path}: give a name that ends in .html, or a folder that exists")
    make_folder(path.parent)
    write_whole(path, report.html.encode())
    if whole.weeks.is_past and not args.week:
        old = f"the fleet has no data after {whole.last_seen}, so the report is of that week"
        print(old, file=sys.stderr)
    print(path)
    return SUCCESS


def _print_table(args: Namespace, config: "FleetConfig") -> int:
    from trapline_fleet.storage.database import Database
    from trapline_fleet.views.sheets import Sheets

    with closing(Database(config.db)) as database, database.reading() as connection:
        sheet = Sheets(connection, config.service, time.time(), args.trap_id).named(args.table)
        if args.json:
            for record in sheet.records:
                print(json.dumps(record))
        elif args.csv:
            write_csv(sys.stdout, chain([sheet.header], sheet.rows))
        else:
            rows = [[_short(cell) for cell in row] for row in sheet.rows]
            print_table(sheet.header, rows)
    return SUCCESS


def _short(cell: Any) -> Any:
    is_long = isinstance(cell, str) and len(cell) > _SHOWN_CHARS
    return f"{cell[:_SHOWN_CHARS]}..." if is_long else cell
