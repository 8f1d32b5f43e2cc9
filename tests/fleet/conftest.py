import os
from contextlib import closing

import pytest

from support.seasons import NOW
from support.stored import POSTGRES, postgres_schema, store
from trapline_fleet.settings import FleetAlerts, ServiceConfig
from trapline_fleet.storage.database import Database
from trapline_fleet.views.weeks.histories import Histories
from trapline_fleet.views.weeks.rows import rows_of
from trapline_fleet.views.weeks.sources import read_fleet


@pytest.fixture
def postgres():
    if not POSTGRES:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("TRAPLINE_TEST_POSTGRES is not set")
    with postgres_schema() as url:
        yield url


@pytest.fixture
def sqlite(tmp_path):
    return str(tmp_path / "fleet.db")


@pytest.fixture
def db(request):
    """What --db is given: SQLite, unless the test is parametrised with others."""
    return request.getfixturevalue(getattr(request, "param", "sqlite"))


@pytest.fixture
def database(db):
    with closing(Database(db, create=True)) as opened:
        yield opened


@pytest.fixture
def fleet(database):
    """Read the fleet's weeks. One memory serves every call."""
    histories = Histories(2)

    def read(now=NOW, week=None, **alerts):
        with database.reading() as connection:
            limits = FleetAlerts(**alerts)
            return read_fleet(connection, ServiceConfig(), limits, histories, now.timestamp(), week)

    return read


@pytest.fixture
def rows(database, fleet):
    """Store what traps have sent, and return the heat table's rows by name."""

    def read(*traps, subject="whitefly", now=NOW, **options):
        for trap in traps:
            store(database, trap.deliveries, now.timestamp())
            trap.deliveries.clear()
        return {row.source.name: row for row in rows_of(fleet(now, **options).sources, subject)}

    return read
