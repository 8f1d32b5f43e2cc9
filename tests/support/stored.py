"""Databases to test on, and what they hold."""

import os
import time
import uuid
from collections import Counter, defaultdict
from contextlib import contextmanager

import psycopg
import pytest

from trapline_fleet.intake.batch import store_batch
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.views.sheets import Sheets

POSTGRES = os.environ.get("TRAPLINE_TEST_POSTGRES")


@contextmanager
def postgres_schema():
    """The URL of an empty schema, which is dropped afterwards."""
    name = f"trapline_{uuid.uuid4().hex}"
    with psycopg.connect(POSTGRES, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
        try:
            joint = "&" if "?" in POSTGRES else "?"
            yield f"{POSTGRES}{joint}options=-csearch_path%3D{name}&application_name={name}"
        finally:
            connection.execute(f"DROP SCHEMA {name} CASCADE")


def records(database, table, trap_id=None, now=None):
    with database.reading() as connection:
        sheets = Sheets(connection, ServiceConfig(), now or time.time(), trap_id)
        return list(sheets.named(table).records)


def message_count(database):
    with database.reading() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM messages").scalar()


def stored_totals(database):
    """Each trap's catches by day, and its cards' totals."""
    totals = defaultdict(lambda: ({}, {}))
    for day in records(database, "days"):
        caught = Counter({**(day["counts"] or {}), None: day["abstentions"] or 0})
        # Negative numbers must show.
        if caught := {label: number for label, number in caught.items() if number}:
            totals[day["trap"]][0][day["date"]] = caught
    for card in records(database, "cards"):
        totals[card["trap"]][1][card["card_id"]] = {k: card[k] for k in ("counts", "abstentions")}
    return dict(totals)


def true_totals(*traps):
    return {trap.id: (trap.true_days(), trap.true_cards()) for trap in traps}


on_both = pytest.mark.parametrize("db", ["sqlite", "postgres"], indirect=True)


def store(database, deliveries, now=None):
    store_batch(database, list(deliveries), now or time.time())
