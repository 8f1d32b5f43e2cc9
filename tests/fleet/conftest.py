import os
from contextlib import closing

import pytest

from support.stored import POSTGRES, postgres_schema
from trapline_fleet.storage.database import Database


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
