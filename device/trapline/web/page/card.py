"""Card: say that it was changed, or that it was not."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from trapline.web.page.site import Site

_CARDS_SHOWN = 12


def routes(site: Site) -> Blueprint:
    tab = Blueprint("card", __name__, url_prefix="/card")

    @tab.get("")
    def show(refusal: str | None = None) -> str:
        with site.store() as db:
            cards = db.query(
                "SELECT id, opened, closed, opened_by, follows, state IS NOT NULL AS was_seen, "
                "(SELECT count(*) FROM catches WHERE card_id = cards.id AND NOT dismissed) AS "
                "catches, (SELECT coverage FROM frames WHERE card_id = cards.id AND quality = 'ok' "
                "ORDER BY id DESC LIMIT 1) AS coverage FROM cards WHERE number IN (SELECT number "
                "FROM cards WHERE merged_into IS NULL ORDER BY closed IS NOT NULL, number DESC "
                "LIMIT ?) ORDER BY closed IS NOT NULL, number DESC",
                [_CARDS_SHOWN],
            )
            return render_template(
                "card.html", cards=list(cards), limits=site.config.card, refusal=refusal
            )

    def answer(refusal: str | None) -> ResponseReturnValue:
        return (show(refusal), 409) if refusal else redirect(url_for(".show"), 303)

    @tab.post("/new")
    def new() -> ResponseReturnValue:
        return answer(site.change("new", replaces=request.form.get("card")))

    @tab.post("/undo")
    def undo() -> ResponseReturnValue:
        return answer(site.change("undo", card_id=request.form.get("card")))

    return tab
