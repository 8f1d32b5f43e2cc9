"""The collector's pages put together, with the lists of traps and the downloads."""

import io
import tempfile
import time
from collections import Counter
from itertools import chain

from flask import Flask, render_template, request, send_file
from werkzeug import Response
from werkzeug.utils import secure_filename

from trapline.text import write_csv
from trapline.web.access import Access
from trapline.web.app import create_app
from trapline_fleet.plain.settings import CardsConfig
from trapline_fleet.plain.web.blueprint import cards_blueprint
from trapline_fleet.settings import FleetAlerts, ServiceConfig
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.queries import count_rejects, latest_rejects
from trapline_fleet.storage.traps import read_traps
from trapline_fleet.views import cards, sheets
from trapline_fleet.views.days import date_at
from trapline_fleet.views.names import matches, natural_key
from trapline_fleet.views.service import KINDS, TrapNeeds, present_weeks, with_needs
from trapline_fleet.views.status import ago, outage_notice, sentence_of
from trapline_fleet.views.weeks.ahead import CountingAhead
from trapline_fleet.web import report
from trapline_fleet.web.asking import LAST_PAGE, asked_number, asked_text
from trapline_fleet.web.trap import TrapPages
from trapline_fleet.web.week import week_pages

TRAPS_A_PAGE = 50
_REJECTS_SHOWN = 50
_TABS = (
    ("Week", "/"),
    ("Service", "/service"),
    ("Traps", "/traps"),
    ("Cards", "/cards"),
    ("Data", "/data"),
)


def fleet_app(
    database: Database,
    config: ServiceConfig,
    access: Access,
    plain: CardsConfig | None = None,
    alerts: FleetAlerts | None = None,
    ahead: CountingAhead | None = None,
) -> Flask:
    ahead = ahead or CountingAhead(database, config.rising_factor)
    app = create_app(__name__, access, "Trapline fleet", _TABS)
    app.jinja_env.globals.update(ago=ago, date_at=date_at, card_state=cards.state_of)
    pages, one = _Pages(database, config, ahead), TrapPages(database, config)
    app.jinja_env.globals.update(outage_notice=pages.outage_notice, sentence_of=sentence_of)
    app.register_blueprint(week_pages(database, config, alerts or FleetAlerts(), ahead))
    app.add_url_rule("/service", "service", pages.listing)
    app.add_url_rule("/traps", "traps", pages.listing)
    app.add_url_rule("/traps/one", "trap", one.trap)
    app.add_url_rule("/traps/crop", "crop", one.crop)
    app.add_url_rule("/traps/retire", "retire", one.retire, methods=["POST"])
    app.add_url_rule("/data", "data", pages.data)
    app.add_url_rule(f"/data/<any({','.join(sheets.NAMES)}):name>.csv", "csv", pages.csv)
    app.register_blueprint(cards_blueprint(database, plain or CardsConfig()))
    app.wsgi_app = ahead.giving_way()(app.wsgi_app)  # type: ignore[method-assign]
    return app


def compile_templates(app: Flask) -> None:
    """Compile the templates now, which would otherwise double the time of a page's first view."""
    for name in app.jinja_env.list_templates(["html"]):
        if name != "report.html":
            app.jinja_env.get_template(name)
    for name in ("report.html", "heat.html"):
        report.TEMPLATES.get_template(name)


class _Pages:
    def __init__(self, database: Database, config: ServiceConfig, ahead: CountingAhead) -> None:
        self._database, self._config, self._ahead = database, config, ahead

    def listing(self) -> str:
        now, kind, search = time.time(), asked_text("need"), asked_text("q")
        with self._database.reading() as connection:
            traps, present = read_traps(connection), present_weeks(connection, now)
            counted = self._ahead.histories.of_traps(connection, traps, present, now)
            everyone = with_needs(connection, self._config, now, traps, counted.by_id)
        self._ahead.note_view(present, bool(lagging := counted.behind + counted.missing))
        kinds = Counter(kind for one in everyone for kind in {need.kind for need in one.needs})
        shown = [
            one
            for one in everyone
            if (_needs_someone(one) or request.endpoint == "traps")
            and (not kind or any(need.kind == kind for need in one.needs))
            and (not search or matches(search, one.trap.site, one.trap_id))
        ]
        if request.endpoint == "traps":
            shown.sort(key=lambda one: natural_key(one.trap_id))
        page = asked_number("page", LAST_PAGE)
        return render_template(
            "listing.html",
            listed=shown[page * TRAPS_A_PAGE :][:TRAPS_A_PAGE],
            has_more=len(shown) > (page + 1) * TRAPS_A_PAGE,
            kinds={kind: kinds[kind] for kind in KINDS if kinds[kind] and kind != "unknown"},
            in_use=sum(not one.trap.retired for one in everyone),
            in_need=sum(map(_needs_someone, everyone)),
            unheard=kinds["unknown"],
            **{"page": page, "now": now, "lagging": lagging},
        )

    def outage_notice(self) -> str | None:
        with self._database.reading() as connection:
            return outage_notice(connection, time.time())

    def data(self) -> str:
        with self._database.reading() as connection:
            number = count_rejects(connection)
            rejects = list(latest_rejects(connection, _REJECTS_SHOWN))
        return render_template("data.html", rejects=rejects, number=number)

    def csv(self, name: str) -> Response:
        # Made whole first, so that a failure cannot pass for a short table.
        file = tempfile.TemporaryFile()  # noqa: SIM115
        with self._database.reading() as connection:
            only = asked_text("id") or None
            sheet = sheets.Sheets(connection, self._config, time.time(), only).named(name)
            # Excel reads UTF-8 only after a byte-order mark.
            text = io.TextIOWrapper(file, "utf-8-sig", newline="")
            write_csv(text, chain([sheet.header], sheet.rows))
            text.detach()
        file.seek(0)
        saved_as = secure_filename(f"{only or 'fleet'}-{name}-{time.strftime('%Y-%m-%d')}.csv")
        return send_file(file, "text/csv", as_attachment=True, download_name=saved_as)


def _needs_someone(listed: TrapNeeds) -> bool:
    """Return whether a trap has a need of its own, and is not just cut off with all the others."""
    return any(need.kind != "unknown" for need in listed.needs)
