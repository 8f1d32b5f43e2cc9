"""One trap's page: its trend, its unnamed insects, its cards and its health."""

import time
from datetime import timedelta

import sqlalchemy as sa
from flask import abort, redirect, render_template, request, url_for
from werkzeug import Response

from trapline.reports.days import INCOMPLETE, UNDATED, dates_between
from trapline.web.chart import Event, trend_of
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.queries import unnamed
from trapline_fleet.storage.traps import changing
from trapline_fleet.views import cards
from trapline_fleet.views.days import date_at, days_of, read_days
from trapline_fleet.views.service import TrapNeeds, present_weeks, roles_of, service_list
from trapline_fleet.views.weeks.calendar import weeks_named
from trapline_fleet.web.asking import LAST_PAGE, asked_number, asked_text

CROPS_A_PAGE, CARDS_A_PAGE = 48, 12
_SPANS = {30: "Month", 90: "3 months", 365: "Year"}


class TrapPages:
    def __init__(self, database: Database, config: ServiceConfig) -> None:
        self._database, self._config = database, config

    def trap(self) -> str:
        now, page = time.time(), asked_number("page", LAST_PAGE)
        card_page = asked_number("cards", LAST_PAGE)
        asked = request.args.get("days", 30, int)
        span = asked if asked in _SPANS else 30
        with self._database.reading() as connection:
            trap_id, trap, needs, status = self._asked_trap(connection, now)
            weeks = weeks_named(
                asked_text("week") or "this", present_weeks(connection, now).last_day
            )
            last = weeks.last_day if weeks.is_past else date_at(trap, now)
            first = last - timedelta(days=span - 1)
            tallies, before = read_days(connection, {trap_id: trap}, first)[trap_id]
            dates = [*dates_between(first, last), UNDATED]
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
            until=last if weeks.is_past else None,
            broken=[day.date for day in days if day.status == INCOMPLETE],
            undated=undated.total(),
            cards=list(its_cards.items())[::-1][card_page * CARDS_A_PAGE :][:CARDS_A_PAGE],
            card_count=len(its_cards),
            has_older_cards=len(its_cards) > (card_page + 1) * CARDS_A_PAGE,
            crops=crops[:CROPS_A_PAGE],
            has_more=len(crops) > CROPS_A_PAGE,
            **{"trap_id": trap_id, "trap": trap, "needs": needs, "span": span, "spans": _SPANS},
            **{"page": page, "now": now, "status": status, "card_page": card_page},
        )

    def crop(self) -> Response:
        with self._database.reading() as connection:
            jpeg = cards.crop_of(
                connection, asked_text("id"), asked_text("store"), asked_number("seq")
            )
        if not jpeg:
            abort(404, "There is no picture of that insect.")
        headers = {"Cache-Control": "private, max-age=86400"}
        return Response(jpeg, mimetype="image/jpeg", headers=headers)

    def retire(self) -> Response:
        trap_id = asked_text("id")
        with changing(self._database, [trap_id]) as locked:
            if trap_id not in locked.traps:
                abort(404, "No trap has that ID.")
            locked.traps[trap_id].retired = request.form.get("retired") == "yes"
        return redirect(url_for("trap", id=trap_id), 303)

    def _asked_trap(self, connection: sa.Connection, now: float) -> TrapNeeds:
        found = service_list(connection, self._config, now, asked_text("id"))
        return found[0] if found else abort(404, "No trap has that ID.")
