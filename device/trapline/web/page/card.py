"""Card: say that it was changed, or that it was not."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlite_utils import Database

from trapline.store.cards import CardRow, all_cards
from trapline.store.catches import card_totals
from trapline.store.frames import last_usable
from trapline.store.undone import last_undone
from trapline.web.page.context import PageContext

_CARDS_SHOWN = 12


def routes(context: PageContext) -> Blueprint:
    tab = Blueprint("card", __name__, url_prefix="/card")

    @tab.get("")
    def show(refusal: str | None = None) -> str:
        with context.store() as db:
            latest = sorted(all_cards(db), key=lambda card: card.closed is None)[::-1]
            cards = [_described(db, card) for card in latest[:_CARDS_SHOWN]]
            return render_template(
                "card.html",
                cards=cards,
                undone=last_undone(db),
                limits=context.config.card,
                refusal=refusal,
            )

    def answer(refusal: str | None) -> ResponseReturnValue:
        return (show(refusal), 409) if refusal else redirect(url_for(".show"), 303)

    @tab.post("/new")
    def new() -> ResponseReturnValue:
        return answer(context.change("new", replaces=request.form.get("card")))

    @tab.post("/undo")
    def undo() -> ResponseReturnValue:
        card_id, knows = request.form.get("card"), "photographed" in request.form
        return answer(context.change("undo", card_id=card_id, knows_of_photos=knows))

    @tab.post("/redo")
    def redo() -> ResponseReturnValue:
        return answer(context.change("redo", card_id=request.form.get("card")))

    return tab


def _described(db: Database, card: CardRow) -> dict[str, object]:
    totals, frame = card_totals(db, card.id), last_usable(db, card.id)
    catches = sum(totals.counts.values()) + totals.abstentions
    return {**card._asdict(), "catches": catches, "coverage": frame and frame.coverage}
