"""Review: name what the model would not, correct what it got wrong, and export both."""

import tempfile
from typing import Any, get_args

import simplejpeg
from flask import Blueprint, Response, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from trapline.ledger.crops import MARGIN
from trapline.ledger.labels import MAX_LABEL_CHARS
from trapline.messages.kinds import DEBRIS, Role
from trapline.review.export import ReviewedSet
from trapline.review.piles import Pile, page_of, pile_sizes
from trapline.store.cards import all_cards
from trapline.store.corrections import find_catch, last_named
from trapline.store.crops import crop_of
from trapline.store.species import roles
from trapline.vision.crop import cut_square
from trapline.vision.photo import encode_jpeg
from trapline.vision.scale import resize
from trapline.web.page.context import PageContext

_TILE_PX, _TILE_MARGIN = 144, 1.35


def routes(context: PageContext) -> Blueprint:
    tab = Blueprint("review", __name__, url_prefix="/review")
    tab.context_processor(lambda: {"debris": DEBRIS, "max_chars": MAX_LABEL_CHARS})

    @tab.get("")
    def show(refusal: str | None = None) -> str:
        pile = _pile()
        with context.store() as db:
            return render_template(
                "review.html",
                pile=pile,
                # One that has just been emptied is still the one shown.
                piles={pile: 0} | pile_sizes(db, pile.card_id),
                spread=page_of(db, pile, request.args.get("page", 1, int)),
                cards=[(card.id, card.opened) for card in all_cards(db)[::-1] if card.was_seen],
                roles=roles(db),
                last_named=last_named(db),
                reviewed=ReviewedSet(db),
                here=_here(),
                refusal=refusal,
            )

    @tab.get("/catch/<catch_id>")
    def one(catch_id: str, refusal: str | None = None) -> str:
        with context.store() as db:
            if (catch := find_catch(db, catch_id)) is None:
                abort(404, "The ledger has no such catch.")
            has_crop = bool(crop_of(db, catch_id))
            return render_template(
                "catch.html", catch=catch, has_crop=has_crop, roles=roles(db), refusal=refusal
            )

    @tab.post("")
    def name() -> ResponseReturnValue:
        """Name the catches that are ticked, or else all that the group showed."""
        refusal = _change(context, request.form.getlist("catch") or request.form.getlist("shown"))
        return (show(refusal), 400) if refusal else redirect(url_for(".show", **_here()), 303)

    @tab.post("/catch/<catch_id>")
    def name_one(catch_id: str) -> ResponseReturnValue:
        if refusal := _change(context, [catch_id]):
            return one(catch_id, refusal), 400
        return redirect(url_for(".one", catch_id=catch_id), 303)

    @tab.get("/crop/<catch_id>.jpg")
    def crop(catch_id: str) -> Response:
        with context.store() as db:
            jpeg = crop_of(db, catch_id)
        if jpeg is None:
            abort(404, "No picture of this catch is stored.")
        if "whole" not in request.args:
            pixels = simplejpeg.decode_jpeg(jpeg, "BGR")
            middle = len(pixels) / 2
            tile = cut_square(pixels, middle, middle, len(pixels) * _TILE_MARGIN / MARGIN)
            side = min(len(tile), _TILE_PX)
            jpeg = encode_jpeg(resize(tile, side, side), quality=80)
        return Response(
            jpeg, headers={"Cache-Control": "private, max-age=600"}, mimetype="image/jpeg"
        )

    @tab.get("/reviewed.zip")
    def export() -> Response:
        # The response closes it once it is sent.
        file = tempfile.TemporaryFile()  # noqa: SIM115
        with context.store() as db:
            ReviewedSet(db).write_zip(file)
        file.seek(0)
        name = f"reviewed-{context.config.trap_id}-{context.today()}.zip"
        return send_file(file, "application/zip", as_attachment=True, download_name=name)

    return tab


def _pile() -> Pile:
    """Read the pile from the query: "model:LABEL", "person:LABEL", or else the abstentions."""
    by, _, label = request.args.get("pile", "").partition(":")
    return Pile(label or None, by == "person", request.args.get("card") or None)


def _here() -> dict[str, Any]:
    return {key: request.args[key] for key in ("pile", "card", "page") if request.args.get(key)}


def _change(context: PageContext, catches: list[str]) -> str | None:
    form = request.form
    if "take_back" in form:
        return context.change("take_back", catches=catches)
    if (role := form.get("role", "unspecified")) not in get_args(Role):
        return f"a species' role is one of {', '.join(get_args(Role))}"
    label = form.get("label") or form.get("new_label", "")
    return context.change("name", catches=catches, label=label, role=role)
