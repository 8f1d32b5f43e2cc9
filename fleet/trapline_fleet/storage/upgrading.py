"""Bring a database's tables up to this release's, with Alembic."""

import zlib
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from trapline.errors import StoreError

_MIGRATIONS = Path(__file__).with_name("migrations")
_UPGRADE_LOCK = zlib.crc32(b"trapline upgrade")


def latest_version() -> str:
    return _versions()[0]


def version_of(connection: sa.Connection, name: str) -> str | None:
    """Return the version of a database's tables, or None if it is empty. Refuse a foreign one."""
    version = MigrationContext.configure(connection).get_current_revision()
    if version and version not in _versions():
        raise StoreError(f"{name} is a newer Trapline's, or another program's")
    if version is None and sa.inspect(connection).get_table_names():
        raise StoreError(f"{name} holds other tables; the collector needs its own")
    return version


def upgrade(connection: sa.Connection, name: str) -> bool:
    """Upgrade a database within the caller's transaction, and return whether it was behind."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_UPGRADE_LOCK)))
    if version_of(connection, name) == latest_version():
        return False
    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, "head")
    return True


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


def _versions() -> list[str]:
    """List every version, the latest first."""
    return [step.revision for step in ScriptDirectory.from_config(_config()).walk_revisions()]
