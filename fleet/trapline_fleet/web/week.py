"""The collector's first page: the heat table of traps by week, and its report."""

import io
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from flask import Blueprint, redirect, render_template, request, send_file, url_for
from werkzeug import Response

from trapline_fleet.settings import FleetAlerts, ServiceConfig
from trapline_fleet.storage.database import Database
from trapline_fleet.views.names import matches, site_key
from trapline_fleet.views.service import KINDS
from trapline_fleet.views.weeks.ahead import CountingAhead
from trapline_fleet.views.weeks.arranging import COLUMNS, pages_of, ranked, shade_steps
from trapline_fleet.views.weeks.histories import Histories
from trapline_fleet.views.weeks.rows import Group, by_site, rows_of
from trapline_fleet.views.weeks.sources import UNREAD, Fleet, Source, read_fleet
from trapline_fleet.views.weeks.subjects import subjects_in, usual_subject
from trapline_fleet.web.cells import HELPERS
from trapline_fleet.web.report import weekly_report

LINES_A_PAGE = 120
_LEADERS = 3


class _Choice(NamedTuple):
    """What the address asks for. It holds the whole view, so that going back and sharing work."""

    species: str | None
    # Empty for the traps that have no site.
    site: str | None
    q: str | None
    sort: str | None
    reverse: str | None
    week: str | None

    def link(self, **changes: Any) -> str:
        return url_for("week.table", **self._asdict() | changes)


def week_pages(
    database: Database, config: ServiceConfig, alerts: FleetAlerts, ahead: CountingAhead
) -> Blueprint:
    pages = Blueprint("week", __name__)
    for name, helper in HELPERS.items():
        pages.add_app_template_global(helper, name)

    def asked_fleet(histories: Histories) -> Fleet:
        with database.reading() as connection:
            week = request.args.get("week")
            return read_fleet(connection, config, alerts, histories, time.time(), week)

    @pages.get("/")
    def table() -> Response | str:
        if request.args.keys() & {"need", "page"}:
            # Release 0.4.0 had the service list here.
            need, page, search = map(request.args.get, ("need", "page", "q"))
            return redirect(url_for("service", need=need, page=page, q=search))
        choice = _Choice(*map(request.args.get, _Choice._fields))
        fleet = asked_fleet(ahead.histories)
        ahead.note_view(fleet.weeks, bool(fleet.behind or fleet.missing))
        if fleet.missing:
            return render_template("counting.html", fleet=fleet, choice=choice)
        subjects = subjects_in(fleet.sources)
        sources = [
            source
            for source in fleet.sources
            if (choice.site is None or site_key(source.site) == site_key(choice.site))
            and (not choice.q or matches(choice.q, source.site, source.name))
        ]
        is_known = choice.species in subjects
        subject = choice.species if choice.species and is_known else usual_subject(subjects)
        column = choice.sort if choice.sort in COLUMNS else COLUMNS[0]
        rows = rows_of(sources, subject)
        sites = by_site(rows)
        groups = [Group(one.name, ranked(one.rows, column, bool(choice.reverse))) for one in sites]
        parts = pages_of(ranked(groups, column, bool(choice.reverse)), LINES_A_PAGE)
        part = min(max(0, request.args.get("part", 0, int)), len(parts) - 1)
        return render_template(
            "week.html",
            fleet=fleet,
            choice=choice._replace(species=subject),
            unknown=None if is_known else choice.species,
            subjects=subjects,
            column=column,
            everyone=Group(None, rows),
            top_rows=ranked(rows)[:_LEADERS],
            top_sites=ranked(sites)[:_LEADERS] if len(sites) > 1 and not choice.q else [],
            blocks=parts[part] if parts else [],
            steps=shade_steps(rows),
            troubles=_troubles(fleet.sources),
            in_trouble=sum(bool(source.troubles) for source in fleet.sources),
            marks={one: Group(one, rows_of(_notable(sources, one), one)) for one in subjects},
            **{"part": part, "has_more": part + 1 < len(parts)},
        )

    @pages.get("/report")
    def report() -> Response:
        # A file that is sent on cannot be loaded again, so it waits for every trap.
        fleet = asked_fleet(ahead.histories.in_full())
        made = weekly_report(fleet, request.args.get("site"), request.args.get("species"))
        file = io.BytesIO(made.html.encode())
        return send_file(file, "text/html", as_attachment=True, download_name=made.file_name)

    return pages


def _troubles(sources: Sequence[Source]) -> dict[str, int]:
    """Count the traps that need each kind of service, the most urgent first."""
    counted = Counter(kind for source in sources for kind in source.troubles)
    return {kind: counted[kind] for kind in (*KINDS, UNREAD) if counted[kind]}


def _notable(sources: Sequence[Source], subject: str) -> Iterator[Source]:
    """Yield the sources that could be at a subject's limit, or in which it is rising."""
    for source in sources:
        series = source.history.by_subject.get(subject)
        if series and (series.rise or subject in source.limits):
            yield source
