"""Add an insect that the trap missed, at a point that was tapped on the card's photo."""

import base64
from math import isfinite
from statistics import median

import numpy as np
from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlite_utils import Database
from werkzeug.datastructures import MultiDict

from trapline.arrays import Boxes, Pixels
from trapline.ledger.additions import new_catch_id
from trapline.review.locate import locate
from trapline.service.pictures import Layout
from trapline.store.tracked import load_card
from trapline.tracking.card import TrackedCard
from trapline.vision.boxes import centres
from trapline.vision.photo import encode_jpeg
from trapline.vision.teaching.features import PICTURE_MARGIN, picture_of
from trapline.web.page.context import PageContext
from trapline.web.page.review.editing import bar_of, chosen_name, edit

# The piece of the photo that is shown, in lengths of the card's usual insect.
_PIECE = 6
# The usual insect, as a share of the photo, while the card has none.
_USUAL_SHARE = 0.015
_SMALLEST_PX = 4


def add_routes(tab: Blueprint, context: PageContext) -> None:
    def shown_card(db: Database) -> tuple[Layout, TrackedCard]:
        layout = context.live_state.layout()
        if not (layout and layout.card_id == request.args.get("card")):
            abort(409, "The trap no longer has a photo of that card.")
        card = load_card(db, layout.card_id)
        assert card
        return layout, card

    def cut(x: float, y: float, side: float) -> Pixels:
        piece = context.live_state.piece_of_photo(x, y, side)
        return abort(409, "The trap has no photo of the card.") if piece is None else piece

    @tab.get("/add")
    def add_form(refusal: str | None = None) -> str:
        with context.store() as db:
            layout, card = shown_card(db)
            x, y = _point_in(layout, *_numbers(request.args, "x", "y"))
            side = _piece_side(layout)
            piece = cut(x, y, side)
            ring = _numbers(request.form, "across", "down", "size") if refusal else locate(piece)
            return render_template(
                "review/add.html",
                jpeg=_as_text(encode_jpeg(piece)),
                ring=ring or (0.5, 0.5, 1 / _PIECE),
                # In the card's coordinates, since a later photo may show the card elsewhere.
                anchor=centres(card.from_photo(_square(x, y, side)))[0].tolist(),
                side=side,
                refusal=refusal,
                **bar_of(db),
            )

    @tab.post("/add")
    def add() -> ResponseReturnValue:
        with context.store() as db:
            layout, card = shown_card(db)
        names = "anchor_x", "anchor_y", "side", "across", "down", "size"
        anchor_x, anchor_y, side, across, down, size = _numbers(request.form, *names)
        x, y = centres(card.to_photo(_square(anchor_x, anchor_y, 1)))[0]
        x, y = _point_in(layout, x + (across - 0.5) * side, y + (down - 0.5) * side)
        length = min(max(size * side, _SMALLEST_PX), min(layout.size) / PICTURE_MARGIN)
        piece, size_mm = cut(x, y, PICTURE_MARGIN * length), context.config.card.size_mm
        middle, catch_id = len(piece) / 2, new_catch_id(card.id)
        refusal = edit(
            context,
            "add",
            card_id=card.id,
            catch_id=catch_id,
            box=card.from_photo(_square(x, y, length))[0].tolist(),
            jpeg=_as_text(
                picture_of(piece, _square(middle, middle, len(piece) / PICTURE_MARGIN)[0])
            ),
            is_cut=bool(min(x, y, layout.size[0] - x, layout.size[1] - y) < length / 2),
            already_there="already_there" in request.form,
            mm_per_px=size_mm and card.mm_per_photo_px(size_mm),
            **chosen_name(),
        )
        if refusal:
            return add_form(refusal), 400
        return redirect(url_for(".one", catch_id=catch_id), 303)


def _numbers(fields: MultiDict[str, str], *names: str) -> list[float]:
    numbers = [fields.get(name, float("nan"), float) for name in names]
    if not all(map(isfinite, numbers)):
        abort(400, f"This needs a number for each of {', '.join(names)}.")
    return numbers


def _point_in(layout: Layout, x: float, y: float) -> tuple[float, float]:
    if not (0 <= x <= layout.size[0] and 0 <= y <= layout.size[1]):
        abort(400, "That place is outside the photo.")
    return x, y


def _piece_side(layout: Layout) -> float:
    sides = [max(right - left, bottom - top) for left, top, right, bottom in layout.places.values()]
    usual = max(median(sides or [0]), _USUAL_SHARE * max(layout.size))
    return min(_PIECE * usual, *layout.size)


def _square(x: float, y: float, side: float) -> Boxes:
    return np.array([[x, y, x, y]]) + np.array([-1, -1, 1, 1]) * side / 2


def _as_text(jpeg: bytes) -> str:
    return base64.b64encode(jpeg).decode()
