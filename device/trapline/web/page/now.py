"""Now: the card with its insects marked, today's catch, and anything wrong."""

from typing import Any

from flask import Blueprint, Response, abort, render_template, request
from sqlite_utils import Database

from trapline.ledger.additions import added_places, was_added
from trapline.reports.daily import catch_so_far, daily_catches, start_of
from trapline.reports.days import LONGEST_DAY_H, DayCount
from trapline.service.pictures import Layout
from trapline.store.cards import current_card
from trapline.store.catches import card_totals, catch_marks
from trapline.store.frames import last_frames, last_usable
from trapline.store.species import roles
from trapline.web.chart import styles_of
from trapline.web.page.context import PageContext
from trapline.web.page.marks import mark_data

_ROLES = ("pest", "beneficial", "unspecified")


def routes(context: PageContext) -> Blueprint:
    tab = Blueprint("now", __name__)

    @tab.get("/")
    def show() -> str:
        live, layout = context.live_state.status(), context.live_state.layout()
        with context.store() as db:
            card, usable = current_card(db), last_usable(db)
            on_card = card_totals(db, card.id, "on_card") if card and card.was_seen else None
            today = _today(context, db)
            shown = {**(on_card.counts if on_card else {}), **(today.counts or {})}
            layout = layout if layout and card and layout.card_id == card.id else None
            return render_template(
                "now.html",
                next_capture=live.next_capture,
                species=[
                    (label, role, colour)
                    for wanted in _ROLES
                    for label, (role, colour) in styles_of(roles(db)).items()
                    if role == wanted and label in shown
                ],
                today=today,
                longest_day_h=LONGEST_DAY_H,
                on_card=on_card,
                last_frame=next((frame.time for frame in last_frames(db, 1)), None),
                last_usable=usable and usable.time,
                layout=layout,
                marks=layout and _marks(db, layout, start_of(context.today(), context.zone)),
            )

    @tab.get("/photo.jpg")
    def photo() -> Response:
        jpeg = context.live_state.photo(request.args.get("time", ""), "full" in request.args)
        if jpeg is None:
            abort(404, "There is a newer photo.")
        return Response(jpeg, mimetype="image/jpeg")

    return tab


def _today(context: PageContext, db: Database) -> DayCount:
    """Return today's catch so far. It has zeros only as long as the trap can see."""
    if not context.status().is_fault:
        return catch_so_far(db, context.today(), context.zone)
    (today,) = daily_catches(db, context.today(), context.today(), context.zone)
    return today


def _marks(db: Database, layout: Layout, midnight: str) -> dict[str, Any]:
    catches, places = catch_marks(db, layout.card_id, midnight), layout.places
    if any(was_added(catch_id) and catch_id not in places for catch_id, *_ in catches):
        places = added_places(db, layout.card_id) | places
    marks = [(*catch, places[catch[0]]) for catch in catches if catch[0] in places]
    return mark_data(db, layout.card_id, marks)
