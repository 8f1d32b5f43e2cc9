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
from trapline.settings import load_settings
from trapline.text import print_table, write_csv

if TYPE_CHECKING:
    from trapline_fleet.settings import FleetConfig

_SHOWN_CHARS = 120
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
        from trapline.service.checks import notify_checks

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
