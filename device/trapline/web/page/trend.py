"""Trend: new catches a day, with card changes and notes."""

import io
from datetime import date, timedelta

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlite_utils import Database

from trapline import clock
from trapline.ledger.daily import daily_catches, start_of
from trapline.ledger.notes import MAX_NOTE_CHARS
from trapline.ledger.species import roles
from trapline.ledger.store import value
from trapline.text import species_columns, write_csv
from trapline.web.chart import DayCount, Event, Trend, trend_of
from trapline.web.page.site import Site

_SPANS = {14: "2 weeks", 42: "6 weeks", 182: "6 months", 366: "Year"}
_USUAL_DAYS, _FEWEST_DAYS = 42, 7


def routes(site: Site) -> Blueprint:
    tab = Blueprint("trend", __name__, url_prefix="/trend")

    @tab.get("")
    def show(refusal: str | None = None) -> str:
        with site.store() as db:
            first, last = _range(site, db)
            trend, notes = _trend(site, db, first, last)
            doubtful = value(
                db,
                "SELECT count(*) FROM frames INDEXED BY frames_by_time WHERE NOT clock_trusted",
            )
        return render_template(
            "trend.html",
            trend=trend,
            notes=notes,
            doubtful_frames=doubtful,
            spans=_SPANS,
            days=_days(),
            today=site.today().isoformat(),
            limits=site.config.alerts,
            max_chars=MAX_NOTE_CHARS,
            refusal=refusal,
        )

    @tab.get("/days.csv")
    def table() -> ResponseReturnValue:
        with site.store() as db:
            first, last = _range(site, db)
            trend, notes = _trend(site, db, first, last)
            query = "SELECT DISTINCT time FROM frames WHERE NOT clock_trusted AND time >= ?"
            times = db.execute(query, [start_of(first, site.zone)])
            doubtful = {site.day_of(time).isoformat() for (time,) in times}
        series = [column for panel in trend.panels for column in panel.series.items()]
        text = io.StringIO()
        *labels, unnamed = (label for label, _ in series)
        species = species_columns(labels, ["date", unnamed, "notes"])
        write_csv(text, [["date", *species, unnamed, "notes"]])
        for row, day in enumerate(trend.days):
            said = "; ".join(words for when, words, _ in notes if when == day.date)
            shown = f"{day.date}?" if day.date in doubtful else day.date
            write_csv(text, [[shown, *(values[row] for _, values in series), said]])
        headers = {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": "attachment"}
        return text.getvalue().encode("utf-8-sig"), headers

    @tab.post("/notes")
    def note() -> ResponseReturnValue:
        form = request.form
        if "delete" in form:
            refusal = site.change("delete_note", note=form["delete"])
        else:
            when = form.get("date") or site.today().isoformat()
            refusal = site.change("note", date=when, text=form.get("text", ""))
        return (show(refusal), 400) if refusal else redirect(url_for(".show", days=_days()), 303)

    return tab


def _days() -> int:
    return min(max(request.args.get("days", _USUAL_DAYS, int), 1), max(_SPANS))


def _range(site: Site, db: Database) -> tuple[date, date]:
    """Up to today, or to the last photo if that would show none."""
    span, last = timedelta(days=_days() - 1), site.today()
    before = "SELECT max(time) FROM frames WHERE time <= ?"
    latest = value(db, before, clock.rfc3339(clock.now() + timedelta(days=1)))
    if latest and not last - span <= site.day_of(latest) <= last:
        last = site.day_of(latest)
    # Days before the trap's first are no gap.
    start, first = start_of(last - span, site.zone), last - span
    began = value(db, "SELECT min(time) FROM frames WHERE time >= ?", start)
    # Nor are those since a photo that only a wrong clock puts before them.
    earlier = "SELECT 1 FROM frames WHERE clock_trusted AND time BETWEEN ? AND ?"
    if began and not value(db, earlier, clock.rfc3339(clock.parse(began) - clock.LEAP), start):
        trusted = "SELECT min(time) FROM frames WHERE clock_trusted AND time >= ?"
        began = value(db, trusted, start) or began
        noted = value(db, "SELECT min(date) FROM notes") or last.isoformat()
        week = last - timedelta(days=_FEWEST_DAYS - 1)
        first = max(first, min(site.day_of(began), date.fromisoformat(noted), week))
    return first, last


def _trend(
    site: Site, db: Database, first: date, last: date
) -> tuple[Trend, list[tuple[str, str, int]]]:
    """With every note as its date, text and ID, in the order in which the chart numbers them."""
    days = [DayCount(*day) for day in daily_catches(db, first, last, site.zone)]
    notes = sorted(db.execute("SELECT date, text, id FROM notes"))
    changes = db.execute("SELECT opened FROM cards WHERE merged_into IS NULL ORDER BY number")
    events = [Event(when, text) for when, text, _ in notes] + [
        Event(site.day_of(opened).isoformat(), "Card changed", is_card=True)
        for (opened,) in changes.fetchall()[1:]
    ]
    return trend_of(days, roles(db), events), notes
