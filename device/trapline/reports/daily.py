"""New catches a day over all cards, read from indexes alone."""

from collections import Counter, defaultdict
from datetime import date, datetime, time, timedelta, tzinfo

from sqlite_utils import Database

from trapline import clock
from trapline.reports.days import (
    INCOMPLETE,
    NO_DATE,
    UNDATED,
    WHOLE,
    DayCount,
    clock_gaps,
    count_day,
    count_days,
    dates_between,
    days_touched,
)
from trapline.reports.tally import Tally
from trapline.store.catches import count_new, count_undated, new_undated
from trapline.store.frames import last_look_before, opening_frames, untrusted_spans, usable_between
from trapline.store.sought import Sought
from trapline.store.species import labels_by_model, roles


def start_of(day: date, zone: tzinfo) -> str:
    return clock.rfc3339(datetime.combine(day, time(), zone))


def daily_catches(db: Database, first: date, last: date, zone: tzinfo) -> list[DayCount]:
    return _Tallier(db).count(first, last, zone)


def catch_so_far(db: Database, day: date, zone: tzinfo) -> DayCount:
    """Return an unfinished day's catch with its zeros, for a page that calls it "so far"."""
    tallier = _Tallier(db)
    (judged,) = tallier.count(day, day, zone)
    if judged.status == INCOMPLETE:
        return judged
    return count_day(judged.date, tallier.of_day(day, zone), WHOLE, judged.hours)


def undated_catches(db: Database) -> DayCount:
    tally = Tally()
    for label, number in new_undated(db).items():
        tally.add_catches(label, number)
    return count_day(UNDATED, [tally], NO_DATE)


class _Tallier:
    """Reads days from the store, and only once what they all need."""

    def __init__(self, db: Database) -> None:
        self._db, self._sought = db, Sought(db)
        self._labels_of, self._labels = labels_by_model(db), [*roles(db), None]
        self._openings = [frame for frame in opening_frames(db) if frame.clock_trusted]

    def count(self, first: date, last: date, zone: tzinfo) -> list[DayCount]:
        dates = dates_between(first, last)
        tallies = {day: self.of_day(date.fromisoformat(day), zone) for day in dates}
        look = last_look_before(self._db, start_of(first, zone)) if dates else None
        before = look.timestamp() if look else None
        broken = days_touched(clock_gaps(untrusted_spans(self._db)), dates, zone)
        now = clock.now().timestamp()
        return count_days(dates, tallies, zone, now, before=before, broken=broken)

    def of_day(self, day: date, zone: tzinfo) -> list[Tally]:
        """Return a tally of each card's times, and one of all the frames and catches together."""
        start, end = start_of(day, zone), start_of(day + timedelta(1), zone)
        opened = [frame for frame in self._openings if start <= frame.time < end]
        # Only a card's first frame breaks the day's exposure.
        usable = usable_between(self._db, start, end, by_card=bool(opened))
        times: defaultdict[str | None, Tally] = defaultdict(Tally)
        frames: Counter[str] = Counter()
        for looks in (one for one in usable if one.clock_trusted):
            frames[looks.model_id] += looks.number
            times[looks.card_id].add_look(clock.parse(looks.first).timestamp())
            times[looks.card_id].add_look(clock.parse(looks.last).timestamp())
        for frame in opened:
            times[frame.card_id].is_first = True
        frames -= Counter(frame.model_id for frame in opened)
        tally = Tally()
        for model_id, number in frames.items():
            tally.add_frames(True, self._labels_of[model_id], number)
        tally.add_frames(True, self._sought.between(start, end, [one.id for one in opened]), 0)
        is_mixed = not all(looks.clock_trusted for looks in usable)
        for label in self._labels if frames else ():
            undated = count_undated(self._db, label, start, end) if is_mixed else 0
            tally.add_catches(label, count_new(self._db, label, start, end) - undated)
        return [*times.values(), tally]
