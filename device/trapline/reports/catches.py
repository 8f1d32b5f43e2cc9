"""Every single catch, as the rows of a table."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from sqlite_utils import Database

from trapline import clock
from trapline.ledger.additions import was_added
from trapline.reports.days import UNDATED, day_of
from trapline.store.cards import all_cards
from trapline.store.database import fact
from trapline.store.landings import Landing, landings_on
from trapline.store.species import roles
from trapline.text import Cell

COLUMNS = (
    *("trap_id", "card_id", "catch_id", "date", "landed_after", "landed_by", "timing"),
    *("label", "role", "abstention", "taxon", "named_by", "confidence", "length_mm"),
    *("on_card", "image", "model"),
)
# An hourly schedule may run a little late.
_ABOUT_AN_HOUR = timedelta(minutes=65)


def catch_rows(db: Database, card_id: str | None = None) -> Iterator[list[Cell]]:
    """Yield the header, and then each catch that counts, on one card or on all."""
    trap_id, zone, role_of = fact(db, "trap_id"), ZoneInfo(fact(db, "timezone")), roles(db)
    yield list(COLUMNS)
    for card in all_cards(db):
        for one in landings_on(db, card.id) if card_id in (None, card.id) else ():
            after, by = span_of(one, zone)
            yield [
                *(trap_id, one.card_id, one.catch_id, _date(one, zone)),
                *(_local(after, zone), _local(by, zone), _timing(one, after)),
                *(one.label, role_of.get(one.label or ""), one.abstention, one.taxon),
                one.named_by if one.label or one.named_by == "person" else None,
                one.confidence and round(one.confidence, 3),
                *(one.length_mm, "yes" if one.on_card else "no", one.image, one.model_id),
            ]


def span_of(landing: Landing, zone: tzinfo) -> tuple[str | None, str | None]:
    """Return the times between which a catch landed. An end that is not known is None."""
    after, by = landing.after, landing.by
    # One that the trap missed may have lain there for days, and a clock may have been put back.
    if after is None or was_added(landing.catch_id) or (by and after > by):
        return None, by
    if (local := clock.parse(after).astimezone(zone)).time() == clock.DATE_ONLY:
        after = clock.rfc3339(datetime.combine(local.date(), time(), zone))
    return after, by


def _timing(landing: Landing, after: str | None) -> str:
    if landing.already_there:
        return "already there"
    if landing.by is None:
        return "clock not trusted"
    if was_added(landing.catch_id):
        return "added by a person"
    is_timed = after and clock.parse(landing.by) - clock.parse(after) <= _ABOUT_AN_HOUR
    return "within an hour" if is_timed else "only a span"


def _date(landing: Landing, zone: tzinfo) -> str | None:
    """Return the day in whose total a catch is. What was already there is in none."""
    if landing.already_there:
        return None
    return day_of(clock.parse(landing.by), True, zone) if landing.by else UNDATED


@lru_cache(maxsize=16)
def _local(utc: str | None, zone: tzinfo) -> str | None:
    return utc and clock.parse(utc).astimezone(zone).isoformat(" ", "seconds")
