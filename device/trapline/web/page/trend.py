"""Trend: new catches a day, with card changes and notes."""

import io
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import chain

from flask import Blueprint, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from sqlite_utils import Database

from trapline import clock
from trapline.config.alerts import AlertsConfig, limited_species
from trapline.ledger.notes import MAX_NOTE_CHARS
from trapline.messages.conditions import LIMIT_UNKNOWN
from trapline.reports.daily import daily_catches, start_of, undated_catches
from trapline.reports.days import NO_DATA, DayCount
from trapline.store.cards import all_cards
from trapline.store.frames import count_untrusted, first_trusted, last_frames, last_trusted
from trapline.store.notices import all_notes, raised_alerts
from trapline.store.sought import counted_labels
from trapline.store.species import labels_by_model, roles
from trapline.text import Cell, species_columns, write_csv
from trapline.web.chart import Event, Trend, trend_of
from trapline.web.page.context import PageContext

_SPANS = {14: "2 weeks", 42: "6 weeks", 182: "6 months", 366: "Year"}
_USUAL_DAYS, _FEWEST_DAYS = 42, 7
# Its date, text and ID.
Note = tuple[str, str, int]


def routes(context: PageContext) -> Blueprint:
    tab = Blueprint("trend", __name__, url_prefix="/trend")

    @tab.get("")
    def show(refusal: str | None = None) -> str:
        with context.store() as db:
            trend, notes = _trend(context, db)
            doubtful, limits = count_untrusted(db), _watched_limits(context.config.alerts, db)
        return render_template(
            "trend.html",
            trend=trend,
            notes=notes,
            doubtful_frames=doubtful,
            spans=_SPANS,
            days=_days(),
            today=context.today().isoformat(),
            limits=limits,
            max_chars=MAX_NOTE_CHARS,
            refusal=refusal,
        )

    @tab.get("/days.csv")
    def table() -> ResponseReturnValue:
        with context.store() as db:
            trend, notes = _trend(context, db)
            undated = undated_catches(db)
        text = io.StringIO()
        write_csv(text, _rows(trend, notes, undated))
        name = f"{context.config.trap_id}-days-{trend.days[0].date}-to-{trend.days[-1].date}.csv"
        # Excel reads UTF-8 only after a byte-order mark.
        file = io.BytesIO(text.getvalue().encode("utf-8-sig"))
        return send_file(file, "text/csv", as_attachment=True, download_name=name)

    @tab.post("/notes")
    def note() -> ResponseReturnValue:
        form = request.form
        if "delete" in form:
            refusal = context.change("delete_note", note=form["delete"])
        else:
            when = form.get("date") or context.today().isoformat()
            refusal = context.change("note", date=when, text=form.get("text", ""))
        return (show(refusal), 400) if refusal else redirect(url_for(".show", days=_days()), 303)

    return tab


def _days() -> int:
    return min(max(request.args.get("days", _USUAL_DAYS, int), 1), max(_SPANS))


def _range(context: PageContext, db: Database, first_note: str | None) -> tuple[date, date]:
    """Choose the days to show: up to today, or to the last photo if that would show none."""
    span, last = timedelta(days=_days() - 1), context.today()
    latest = last_trusted(db, clock.rfc3339(clock.now() + timedelta(days=1)))
    if latest and not last - span <= latest.astimezone(context.zone).date() <= last:
        last = latest.astimezone(context.zone).date()
    # Days before the trap's first are no gap, nor are those since a leap of its clock.
    if began := first_trusted(db, start_of(last - span - clock.LEAP, context.zone)):
        noted, week = date.fromisoformat(first_note or str(last)), timedelta(_FEWEST_DAYS - 1)
        first = min(began.astimezone(context.zone).date(), noted, last - week)
        return max(last - span, first), last
    return last - span, last


def _trend(context: PageContext, db: Database) -> tuple[Trend, list[Note]]:
    """Return the trend, and the notes in the order in which the chart numbers them."""
    notes = all_notes(db)
    days = daily_catches(db, *_range(context, db, notes[0][0] if notes else None), context.zone)
    events = [Event(when, text) for when, text, _ in notes] + [
        Event(context.day_of(card.opened).isoformat(), "Card changed", is_card=True)
        for card in all_cards(db)[1:]
    ]
    return trend_of(days, roles(db), events), notes


def _rows(trend: Trend, notes: list[Note], undated: DayCount) -> Iterator[list[Cell]]:
    """Yield the header, the trend's days, the later days that have notes, and what has no date."""
    *named, _ = trend.panels.values()
    labels = list(dict.fromkeys(chain(*named, undated.counts or ())))
    after = ["not named", "notes", "day_status", "exposed_hours"]
    yield ["date", *species_columns(labels, ["date", *after]), *after]
    later = sorted({when for when, *_ in notes if when > trend.days[-1].date})
    days = [*trend.days, *(DayCount(when, None, None, NO_DATA) for when in later)]
    for day in days + [undated] * bool(undated.total()):
        said = "; ".join(words for when, words, _ in notes if when == day.date)
        yield [day.date, *map(day.number, [*labels, None]), said, day.status, day.hours]


def _watched_limits(config: AlertsConfig, db: Database) -> list[tuple[str, int, str]]:
    """List each limit's species, number and span, without those that the trap cannot watch."""
    limits = [
        (limited_species(key), limit, span)
        for span, table in (("day", config.per_day), ("week", config.per_week))
        for key, limit in table.items()
    ]
    if any(condition == LIMIT_UNKNOWN for condition, *_ in raised_alerts(db)):
        of_model = (labels_by_model(db)[frame.model_id] for frame in last_frames(db, 1))
        known = {None, *chain(*of_model), *counted_labels(db)}
        limits = [limit for limit in limits if limit[0] in known]
    return [(label or "all insects", limit, span) for label, limit, span in limits]
