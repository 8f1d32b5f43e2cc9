"""A pile of catches in groups, and one catch close up."""

import secrets
from functools import lru_cache
from typing import Any, NamedTuple, get_args

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from trapline.ledger.additions import was_added
from trapline.review.rounds import Round, begin_round
from trapline.review.scale import ScaleBar
from trapline.review.teaching import is_learning, progress
from trapline.store.cards import all_cards
from trapline.store.corrections import find_catch
from trapline.store.crops import crop_of, cut_crops
from trapline.store.database import read_store
from trapline.store.edits import edits_stamp
from trapline.store.examples import learned_stamp
from trapline.store.outbox import last_row
from trapline.store.piles import Kind, Pile, pile_sizes, tiles_of
from trapline.store.taught import taught_names
from trapline.vision.teaching.features import PICTURE_MARGIN
from trapline.web.page.context import PageContext
from trapline.web.page.review.editing import bar_of, judge
from trapline.web.page.review.files import TILE_MARGIN

_ROUNDS_KEPT = 32


class Place(NamedTuple):
    """The part of the address that says which round somebody is working in."""

    pile: Pile
    card: str | None
    round: str

    @classmethod
    def asked_for(cls) -> "Place":
        kind, _, label = request.args.get("pile", "").partition(":")
        has_label = bool(label) or kind == "skipped"
        pile = next((Pile(one, label) for one in get_args(Kind) if one == kind and has_label), None)
        name = request.args.get("round") or secrets.token_hex(4)
        return cls(pile or Pile("unnamed"), request.args.get("card") or None, name)

    def url(self, endpoint: str, **more: Any) -> str:
        return url_for(endpoint, pile=str(self.pile), card=self.card, round=self.round, **more)


def add_routes(tab: Blueprint, context: PageContext) -> None:
    @lru_cache(_ROUNDS_KEPT)
    def round_at(place: Place) -> Round:
        with read_store(context.config.state) as db:
            return begin_round(db, place.pile, place.card)

    @tab.get("")
    def show(refusal: str | None = None) -> str:
        layout = round_at(place := Place.asked_for())
        page = min(max(request.args.get("page", 1, int), 1), len(layout.pages))
        with context.store() as db:
            groups = layout.pages[page - 1]
            tiles = tiles_of(db, (one for group in groups for one in group.catch_ids))
            return render_template(
                "review/pile.html",
                place=place,
                round=layout,
                page=page,
                groups=groups,
                tiles=tiles,
                scale=ScaleBar.for_all(tiles.values()),
                margin=TILE_MARGIN,
                sizes=pile_sizes(db, place.card) if "round" in request.args else layout.sizes,
                taught={one.label: one for one in progress(db)},
                is_learning=is_learning(db),
                cards=[(card.id, card.opened) for card in all_cards(db)[::-1] if card.was_seen],
                refusal=refusal,
                **bar_of(db),
            )

    @tab.post("")
    def name() -> ResponseReturnValue:
        if refusal := judge(context, request.form.getlist("catch")):
            return show(refusal), 400
        return redirect(Place.asked_for().url(".show", page=request.args.get("page")), 303)

    @tab.get("/stamp")
    def stamp() -> dict[str, str]:
        with context.store() as db:
            return {"stamp": f"{last_row(db)} {edits_stamp(db)} {learned_stamp(db)}"}

    @tab.get("/catch/<catch_id>")
    def one(catch_id: str, refusal: str | None = None) -> ResponseReturnValue:
        place = Place.asked_for() if "round" in request.args else None
        with context.store() as db:
            if (catch := find_catch(db, catch_id)) is None:
                if was_added(catch_id):
                    return redirect(url_for("now.show"), 303)
                abort(404, "The ledger has no such catch.")
            tile = tiles_of(db, [catch_id])[catch_id]
            return render_template(
                "review/catch.html",
                catch=catch,
                tile=tile,
                taught_name=taught_names(db, [catch_id]).get(catch_id),
                was_added=was_added(catch_id),
                has_crop=bool(crop_of(db, catch_id)),
                is_cut=catch_id in cut_crops(db),
                scale=ScaleBar.for_all([tile]),
                margin=PICTURE_MARGIN,
                ways=_ways(catch_id, place, round_at(place)) if place else {},
                refusal=refusal,
                **bar_of(db),
            )

    @tab.post("/catch/<catch_id>")
    def name_one(catch_id: str) -> ResponseReturnValue:
        if refusal := judge(context, [catch_id]):
            page = one(catch_id, refusal)
            return (page, 400) if isinstance(page, str) else page
        return redirect(request.full_path.rstrip("?"), 303)


def _ways(catch_id: str, place: Place, layout: Round) -> dict[str, str]:
    """Return the links from a catch back to its page of the round, and to its neighbours."""
    order = list(layout.page_numbers)
    if catch_id not in order:
        return {"back": place.url(".show")}
    at = order.index(catch_id)
    return {
        "back": place.url(".show", page=layout.page_numbers[catch_id], _anchor=catch_id),
        "position": f"{at + 1} of {len(order)}",
        **{
            way: place.url(".one", catch_id=order[index])
            for way, index in (("previous", at - 1), ("next", at + 1))
            if 0 <= index < len(order)
        },
    }
