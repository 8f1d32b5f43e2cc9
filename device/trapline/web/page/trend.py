"""Trend: new catches a day, with card changes and notes."""

import io
from datetime import date, timedelta

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlite_utils import Database

from trapline import clock
from trapline.ledger.notes import MAX_NOTE_CHARS
from trapline.reports.daily import daily_catches, start_of, undated_catches
from trapline.store.cards import all_cards
from trapline.store.frames import count_untrusted, first_trusted, last_trusted
from trapline.store.notices import all_notes
from trapline.store.species import roles
from trapline.text import species_columns, write_csv
from trapline.web.chart import Event, Trend, trend_of
from trapline.web.page.context import PageContext

_SPANS = {14: "2 weeks", 42: "6 weeks", 182: "6 months", 366: "Year"}
_USUAL_DAYS, _FEWEST_DAYS = 42, 7


def routes(context: PageContext) -> Blueprint:
    tab = Blueprint("trend", __name__, url_prefix="/trend")

    @tab.get("")
    def show(refusal: str | None = None) -> str:
        with context.store() as db:
            trend, notes = _trend(context, db)
            doubtful = count_untrusted(db)
        return render_template(
            "trend.html",
            trend=trend,
            notes=notes,
            doubtful_frames=doubtful,
            spans=_SPANS,
            days=_days(),
            today=context.today().isoformat(),
            limits=context.config.alerts,
            max_chars=MAX_NOTE_CHARS,
            refusal=refusal,
        )

    @tab.get("/days.csv")
    def table() -> ResponseReturnValue:
        with context.store() as db:
            trend, notes = _trend(context, db, with_undated=True)
        series = [column for panel in trend.panels.values() for column in panel.items()]
        text = io.StringIO()
        *labels, unnamed = (label for label, _ in series)
        species = species_columns(labels, ["date", unnamed, "notes"])
        write_csv(text, [["date", *species, unnamed, "notes"]])
        for row, day in enumerate(trend.days):
            said = "; ".join(words for when, words, _ in notes if when == day.date)
            write_csv(text, [[day.date, *(values[row] for _, values in series), said]])
        headers = {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": "attachment"}
        return text.getvalue().encode("utf-8-sig"), headers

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


def _trend(
    context: PageContext, db: Database, with_undated: bool = False
) -> tuple[Trend, list[tuple[str, str, int]]]:
    """Return the trend, and the notes in the order in which the chart numbers them."""
    notes = all_notes(db)
    days = daily_catches(db, *_range(context, db, notes[0][0] if notes else None), context.zone)
    if with_undated and (undated := undated_catches(db)).total():
        days.append(undated)
    events = [Event(when, text) for when, text, _ in notes] + [
        Event(context.day_of(card.opened).isoformat(), "Card changed", is_card=True)
        for card in all_cards(db)[1:]
    ]
    return trend_of(days, roles(db), events), notes
