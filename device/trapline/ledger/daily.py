"""New catches a day over all cards, from indexes alone. The days are those of the report."""

import json
from collections import Counter
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from sqlite_utils import Database

from trapline import clock
from trapline.ledger.species import roles
from trapline.ledger.store import value
from trapline.ledger.totals import ARRIVALS


class Daily(NamedTuple):
    date: str
    # None if no frame could have shown an arrival. A species that no model knew has no zero.
    counts: dict[str, int] | None
    abstentions: int | None


def start_of(day: date, zone: tzinfo) -> str:
    return clock.rfc3339(datetime.combine(day, time(), zone))


def arrivals(db: Database, label: str | None, start: str, end: str, where: str = "1") -> int:
    """From `start` up to, but without, `end`. The label None is the abstentions."""
    query = f"SELECT count(*) FROM {ARRIVALS} AND label IS ? AND caught >= ? AND caught < ?"
    return value(db, f"{query} AND {where}", label, start, end)


def daily_catches(db: Database, first: date, last: date, zone: tzinfo) -> list[Daily]:
    labels_of = {id_: json.loads(text) for id_, text in db.execute("SELECT id, labels FROM models")}
    labels = list(roles(db))
    # A card's first photo shows no arrivals.
    openings = db.execute(
        "SELECT time, model_id FROM frames WHERE id IN (SELECT ("
        "SELECT min(id) FROM frames WHERE card_id = cards.id AND quality = 'ok') FROM cards)"
    ).fetchall()
    days = []
    for passed in range((last - first).days + 1):
        day = first + timedelta(days=passed)
        start, end = start_of(day, zone), start_of(day + timedelta(days=1), zone)
        query = (
            "SELECT model_id, count(*) FROM frames "
            "WHERE time >= ? AND time < ? AND quality = 'ok' GROUP BY model_id"
        )
        watching = Counter(dict(db.execute(query, [start, end]).fetchall()))
        watching -= Counter(model_id for when, model_id in openings if start <= when < end)
        if not watching:
            days.append(Daily(day.isoformat(), None, None))
            continue
        known = {label for model_id in watching for label in labels_of[model_id]}
        caught = {label: arrivals(db, label, start, end) for label in labels}
        counts = {label: number for label, number in caught.items() if number or label in known}
        days.append(Daily(day.isoformat(), counts, arrivals(db, None, start, end)))
    return days
