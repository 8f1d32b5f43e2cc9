"""New catches a day over all cards, read from indexes alone."""

from collections import Counter
from datetime import date, datetime, time, timedelta, tzinfo

from sqlite_utils import Database

from trapline import clock
from trapline.reports.days import UNDATED, DayCount, Tally, count_day, dates_between
from trapline.store.catches import count_new, count_undated, new_undated
from trapline.store.frames import opening_frames, usable_between
from trapline.store.sought import Sought
from trapline.store.species import labels_by_model, roles


def start_of(day: date, zone: tzinfo) -> str:
    return clock.rfc3339(datetime.combine(day, time(), zone))


def daily_catches(db: Database, first: date, last: date, zone: tzinfo) -> list[DayCount]:
    labels_of, labels, days = labels_by_model(db), [*roles(db), None], []
    openings = [frame for frame in opening_frames(db) if frame.clock_trusted]
    sought = Sought(db)
    for day in dates_between(first, last):
        start, end = (start_of(date.fromisoformat(day) + timedelta(n), zone) for n in (0, 1))
        usable = usable_between(db, start, end)
        frames = Counter({model: number for model, is_trusted, number in usable if is_trusted})
        opened = [frame for frame in openings if start <= frame.time < end]
        frames -= Counter(frame.model_id for frame in opened)
        tally = Tally()
        for model_id, number in frames.items():
            tally.add_frames(True, labels_of[model_id], number)
        tally.add_frames(True, sought.between(start, end, [one.id for one in opened]), 0)
        is_mixed = not all(is_trusted for _, is_trusted, _ in usable)
        for label in labels if frames else ():
            undated = count_undated(db, label, start, end) if is_mixed else 0
            tally.add_catches(label, count_new(db, label, start, end) - undated)
        days.append(count_day(day, [tally]))
    return days


def undated_catches(db: Database) -> DayCount:
    tally = Tally()
    for label, number in new_undated(db).items():
        tally.add_catches(label, number)
    return count_day(UNDATED, [tally])
