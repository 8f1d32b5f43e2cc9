"""Now: the card with its insects marked, today's catch, and anything wrong."""

from typing import Any

from flask import Blueprint, Response, abort, render_template, request
from sqlite_utils import Database

from trapline.ledger.additions import added_places, was_added
from trapline.reports.daily import daily_catches, start_of
from trapline.service.live_state import Status
from trapline.service.pictures import Layout
from trapline.store.cards import current_card
from trapline.store.catches import card_totals, catch_marks
from trapline.store.frames import last_frames, last_usable
from trapline.store.outbox import last_row
from trapline.store.piles import taught_on
from trapline.store.species import roles
from trapline.web.page.context import PageContext
from trapline.web.page.troubles import troubles

_ROLES = ("pest", "beneficial", "unspecified")
# Of page.css. A species keeps its own as others are added.
_COLOURS = 7


def routes(context: PageContext) -> Blueprint:
    tab = Blueprint("now", __name__)

    @tab.get("/")
    def show() -> str:
        status, layout = context.live_state.status(), context.live_state.layout()
        with context.store() as db:
            card, usable = current_card(db), last_usable(db)
            on_card = card_totals(db, card.id, "on_card") if card and card.was_seen else None
            (today,) = daily_catches(db, context.today(), context.today(), context.zone)
            shown = {**(on_card.counts if on_card else {}), **(today.counts or {})}
            layout = layout if layout and card and layout.card_id == card.id else None
            return render_template(
                "now.html",
                status=status,
                troubles=troubles(db, status),
                species=[
                    (label, role, colour)
                    for wanted in _ROLES
                    for label, (role, colour) in _styles(db).items()
                    if role == wanted and label in shown
                ],
                today=today,
                on_card=on_card,
                last_frame=next((frame.time for frame in last_frames(db, 1)), None),
                last_usable=usable and usable.time,
                layout=layout,
                marks=layout and _marks(db, layout, start_of(context.today(), context.zone)),
                stamp=_stamp(context, db, status),
            )

    @tab.get("/stamp")
    def stamp() -> dict[str, str]:
        with context.store() as db:
            return {"stamp": _stamp(context, db, context.live_state.status())}

    @tab.get("/photo.jpg")
    def photo() -> Response:
        jpeg = context.live_state.photo(request.args.get("time", ""), "full" in request.args)
        if jpeg is None:
            abort(404, "There is a newer photo.")
        return Response(jpeg, mimetype="image/jpeg")

    return tab


def _stamp(context: PageContext, db: Database, status: Status) -> str:
    """Return a text that changes whenever the page's content would."""
    return (
        f"{last_row(db)} {context.today()} {len(troubles(db, status))} {len(status.model_checks)}"
    )


def _styles(db: Database) -> dict[str, tuple[str, str]]:
    """Return each species' role, which gives its mark a shape, and its colour's name."""
    return {
        label: (role, f"species-{number % _COLOURS}")
        for number, (label, role) in enumerate(roles(db).items())
    }


def _marks(db: Database, layout: Layout, midnight: str) -> dict[str, Any]:
    """List the marks compactly, as there may be thousands: ID, kind, is new, x, y and radius."""
    kinds: dict[tuple[str | None, str | None, bool], int] = {}
    marks, styles, taught = [], _styles(db), taught_on(db, layout.card_id)
    catches, places = catch_marks(db, layout.card_id, midnight), layout.places
    if any(was_added(catch_id) and catch_id not in places for catch_id, *_ in catches):
        places = added_places(db, layout.card_id) | places
    for catch_id, label, abstention, is_new in catches:
        if box := places.get(catch_id):
            left, top, right, bottom = box
            circle = (left + right, top + bottom, max(right - left, bottom - top))
            kind = kinds.setdefault((label, abstention, catch_id in taught), len(kinds))
            short_id = catch_id.removeprefix(layout.card_id)
            marks.append([short_id, kind, is_new, *(round(twice / 2) for twice in circle)])
    return {
        "card": layout.card_id,
        "width": layout.size[0],
        "kinds": [
            (
                f"auto: {label}" if is_taught else label,
                *styles.get(label, ("unspecified", "species-0")),
            )
            if label
            else (abstention, "unnamed", "unnamed")
            for label, abstention, is_taught in kinds
        ],
        "marks": marks,
    }
