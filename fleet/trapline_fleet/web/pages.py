"""The service list, each trap's own page, and the downloads."""

import io
import tempfile
import time
from collections import Counter
from datetime import timedelta
from itertools import chain

import sqlalchemy as sa
from flask import Flask, abort, redirect, render_template, request, send_file, url_for
from werkzeug import Response
from werkzeug.utils import secure_filename

from trapline.reports.days import INCOMPLETE, UNDATED, dates_between
from trapline.text import write_csv
from trapline.web.access import Access
from trapline.web.app import create_app
from trapline.web.chart import Event, trend_of
from trapline_fleet.plain.settings import CardsConfig
from trapline_fleet.plain.web.blueprint import cards_blueprint
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.queries import count_rejects, latest_rejects, unnamed
from trapline_fleet.storage.traps import changing
from trapline_fleet.views import cards, sheets
from trapline_fleet.views.days import date_at, days_of, read_days
from trapline_fleet.views.service import KINDS, TrapNeeds, roles_of, service_list
from trapline_fleet.views.status import ago, outage_notice, sentence_of

TRAPS_A_PAGE, CROPS_A_PAGE = 50, 48
_LAST_PAGE = 1_000_000
_CARDS_SHOWN, _REJECTS_SHOWN = 12, 50
_SPANS = {30: "Month", 90: "3 months", 365: "Year"}
_TABS = (("Service", "/"), ("All traps", "/traps"), ("Cards", "/cards"), ("Data", "/data"))


def fleet_app(
    database: Database, config: ServiceConfig, access: Access, plain: CardsConfig | None = None
) -> Flask:
    app = create_app(__name__, access, "Trapline fleet", _TABS)
    app.jinja_env.globals.update(ago=ago, date_at=date_at, card_state=cards.state_of)
    pages = _Pages(database, config)
    app.jinja_env.globals.update(outage_notice=pages.outage_notice, sentence_of=sentence_of)
    app.add_url_rule("/", "service", pages.listing)
    app.add_url_rule("/traps", "traps", pages.listing)
    app.add_url_rule("/traps/one", "trap", pages.trap)
    app.add_url_rule("/traps/crop", "crop", pages.crop)
    app.add_url_rule("/traps/retire", "retire", pages.retire, methods=["POST"])
    app.add_url_rule("/data", "data", pages.data)
    app.add_url_rule(f"/data/<any({','.join(sheets.NAMES)}):name>.csv", "csv", pages.csv)
    app.register_blueprint(cards_blueprint(database, plain or CardsConfig()))
    return app


class _Pages:
    def __init__(self, database: Database, config: ServiceConfig) -> None:
        self._database, self._config = database, config

    def listing(self) -> str:
        now, kind, search = time.time(), _asked("need"), _asked("q").strip().casefold()
        with self._database.reading() as connection:
            everyone = service_list(connection, self._config, now)
        kinds = Counter(kind for one in everyone for kind in {need.kind for need in one.needs})
        shown = [
            one
            for one in everyone
            if (_needs_someone(one) or request.endpoint == "traps")
            and (not kind or any(need.kind == kind for need in one.needs))
            and search in f"{one.trap_id}\n{one.trap.site or ''}".casefold()
        ]
        if request.endpoint == "traps":
            shown.sort(key=lambda one: one.trap_id.casefold())
        page = _number("page", _LAST_PAGE)
        return render_template(
            "listing.html",
            listed=shown[page * TRAPS_A_PAGE :][:TRAPS_A_PAGE],
            has_more=len(shown) > (page + 1) * TRAPS_A_PAGE,
            kinds={kind: kinds[kind] for kind in KINDS if kinds[kind] and kind != "unknown"},
            in_use=sum(not one.trap.retired for one in everyone),
            in_need=sum(map(_needs_someone, everyone)),
            unheard=kinds["unknown"],
            **{"page": page, "now": now},
        )

    def outage_notice(self) -> str | None:
        with self._database.reading() as connection:
            return outage_notice(connection, time.time())

    def trap(self) -> str:
        now, page = time.time(), _number("page", _LAST_PAGE)
        asked = request.args.get("days", 30, int)
        span = asked if asked in _SPANS else 30
        with self._database.reading() as connection:
            trap_id, trap, needs, status = self._asked_trap(connection, now)
            today = date_at(trap, now)
            first = today - timedelta(days=span - 1)
            tallies, before = read_days(connection, {trap_id: trap}, first)[trap_id]
            dates = [*dates_between(first, today), UNDATED]
            *days, undated = days_of(trap, tallies, dates, now, before=before)
            its_cards = cards.cards_of(connection, trap_id)
            held = cards.labels_of(connection, trap_id, trap)
            crops = unnamed(connection, trap_id, trap, CROPS_A_PAGE + 1, page * CROPS_A_PAGE)
        changes = [
            Event(date_at(trap, card.opened).isoformat(), "New card", is_card=True)
            for card in list(its_cards.values())[1:]
            if card.opened
        ]
        roles = roles_of(trap)
        labels = [label for label in dict.fromkeys((*roles, *sorted(held))) if label in held]
        labels.sort(key=lambda label: roles.get(label) != "pest")
        return render_template(
            "trap.html",
            trend=trend_of(days, roles, changes),
            labels=labels,
            broken=[day.date for day in days if day.status == INCOMPLETE],
            undated=undated.total(),
            cards=list(its_cards.items())[::-1][:_CARDS_SHOWN],
            crops=crops[:CROPS_A_PAGE],
            has_more=len(crops) > CROPS_A_PAGE,
            **{"trap_id": trap_id, "trap": trap, "needs": needs, "span": span, "spans": _SPANS},
            **{"page": page, "now": now, "status": status},
        )

    def crop(self) -> Response:
        with self._database.reading() as connection:
            jpeg = cards.crop_of(connection, _asked("id"), _asked("store"), _number("seq"))
        if not jpeg:
            abort(404, "There is no picture of that insect.")
        headers = {"Cache-Control": "private, max-age=86400"}
        return Response(jpeg, mimetype="image/jpeg", headers=headers)

    def retire(self) -> Response:
        trap_id = _asked("id")
        with changing(self._database, [trap_id]) as locked:
            if trap_id not in locked.traps:
                abort(404, "No trap has that ID.")
            locked.traps[trap_id].retired = request.form.get("retired") == "yes"
        return redirect(url_for("trap", id=trap_id), 303)

    def data(self) -> str:
        with self._database.reading() as connection:
            number = count_rejects(connection)
            rejects = list(latest_rejects(connection, _REJECTS_SHOWN))
        return render_template("data.html", rejects=rejects, number=number)

    def csv(self, name: str) -> Response:
        # Made whole first, so that a failure cannot pass for a short table.
        file = tempfile.TemporaryFile()  # noqa: SIM115
        with self._database.reading() as connection:
            only = _asked("id") or None
            sheet = sheets.Sheets(connection, self._config, time.time(), only).named(name)
            # Excel reads UTF-8 only after a byte-order mark.
            text = io.TextIOWrapper(file, "utf-8-sig", newline="")
            write_csv(text, chain([sheet.header], sheet.rows))
            text.detach()
        file.seek(0)
        saved_as = secure_filename(f"{only or 'fleet'}-{name}-{time.strftime('%Y-%m-%d')}.csv")
        return send_file(file, "text/csv", as_attachment=True, download_name=saved_as)

    def _asked_trap(self, connection: sa.Connection, now: float) -> TrapNeeds:
        found = service_list(connection, self._config, now, _asked("id"))
        return found[0] if found else abort(404, "No trap has that ID.")


def _needs_someone(listed: TrapNeeds) -> bool:
    """Return whether a trap has a need of its own, and is not just cut off with all the others."""
    return any(need.kind != "unknown" for need in listed.needs)


def _asked(name: str) -> str:
    """Return a query parameter without NULs, which PostgreSQL refuses and no ID has."""
    return request.args.get(name, "").replace("\0", "\ufffd")


def _number(name: str, most: int = 2**53) -> int:
    return min(max(0, request.args.get(name, 0, int)), most)
