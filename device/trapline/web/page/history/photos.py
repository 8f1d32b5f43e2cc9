"""Slide through a card's kept photos, and follow one insect back to its landing."""

from typing import Any

import numpy as np
from flask import Blueprint, Response, abort, render_template, request, url_for
from sqlite_utils import Database

from trapline.history.files import frames_kept_of, read_kept
from trapline.history.timeline import Timeline
from trapline.store.cards import all_cards, current_card, real_card_id
from trapline.store.crops import crop_of
from trapline.store.history import KeptFrame, card_of_frame
from trapline.store.landings import Landing, landing_of
from trapline.web.page.context import PageContext
from trapline.web.page.history.wording import arrivals_text, story_of
from trapline.web.page.marks import circle, mark_data

_GONE = "This photo is no longer kept."
_A_YEAR_S = 365 * 24 * 3600


def add_routes(tab: Blueprint, context: PageContext) -> None:
    state = context.config.state

    @tab.get("")
    def show() -> str:
        frame_id = request.args.get("frame", type=int)
        with context.store() as db:
            # The card that hangs now comes first, also if it is an old one that has come back.
            cards = [card for card in all_cards(db) if card.was_seen][::-1]
            cards.sort(key=lambda card: card.closed is not None)
            followed = landing_of(db, request.args.get("catch", ""))
            card_id = followed.card_id if followed else _card_asked_for(db, frame_id)
            if not cards:
                return render_template("history/photos.html", cards=cards)
            timeline = Timeline(state, db, card_id or cards[0].id)
            index = len(timeline.frames) - 1
            if wanted := frame_id or (followed and followed.frame_id):
                index = timeline.index_at(wanted)
            return render_template(
                "history/photos.html",
                cards=cards,
                card_id=timeline.card_id,
                steps=[
                    (frame.id, len(arrivals))
                    for frame, arrivals in zip(timeline.frames, timeline.arrivals, strict=True)
                ],
                index=index,
                stamp=_stamp(db, timeline.frames),
                moment=timeline.frames and _moment(context, db, timeline, index, followed),
                followed=followed,
                story=followed and story_of(context, followed, timeline),
                has_crop=followed and bool(crop_of(db, followed.catch_id)),
                frame_id=frame_id,
                keeps_photos=context.config.storage.keep_photos,
            )

    @tab.get("/moment/<int:frame_id>")
    def moment(frame_id: int) -> dict[str, Any]:
        with context.store() as db:
            timeline = Timeline(state, db, card_of_frame(db, frame_id) or "")
            index = timeline.index_at(frame_id)
            if not (timeline.frames and timeline.frames[index].id == frame_id):
                return {"frame": frame_id, "title": _GONE}
            followed = landing_of(db, request.args.get("catch", ""))
            return _moment(context, db, timeline, index, followed)

    @tab.get("/stamp")
    def stamp() -> dict[str, str]:
        with context.store() as db:
            frames = frames_kept_of(state, db, _card_asked_for(db, None) or "")
            return {"stamp": _stamp(db, frames)}

    @tab.get("/photo/<name>.jpg")
    def photo(name: str) -> Response:
        if (kept := read_kept(state, name)) is None:
            abort(404, _GONE)
        headers = {"Cache-Control": f"private, max-age={_A_YEAR_S}, immutable"}
        return Response(kept.jpeg, headers=headers, mimetype="image/jpeg")


def _card_asked_for(db: Database, frame_id: int | None) -> str | None:
    """Return the card of the address. Its frame decides, since an undo moves frames."""
    card_id = card_of_frame(db, frame_id) if frame_id else None
    return real_card_id(db, card_id or request.args.get("card", ""))


def _stamp(db: Database, frames: list[KeptFrame]) -> str:
    """Return a text that changes when a card gains a photo, or when another card hangs."""
    card = current_card(db)
    return f"{card and card.id} {frames and frames[-1].id}"


def _moment(
    context: PageContext, db: Database, timeline: Timeline, index: int, followed: Landing | None
) -> dict[str, Any]:
    """Describe one kept photo for `history.js`. Places are in the pixels of the part shown."""
    frame = timeline.frames[index]
    if (photo := timeline.photo(index)) is None:
        return {"frame": frame.id, "title": _GONE}
    corner = np.tile(photo.window[:2], 2)
    found = timeline.marks(index, photo)
    boxes = (np.reshape([mark.box for mark in found], (-1, 4)) - corner).tolist()
    marks = [
        (catch.catch_id, catch.label, catch.abstention, is_arrival, box)
        for (catch, _, is_arrival), box in zip(found, boxes, strict=True)
    ]
    place = None
    if followed and followed.card_id == timeline.card_id:
        ahead = max(index + 1, timeline.index_at(followed.frame_id))
        place = timeline.locate({followed.catch_id}, photo, ahead).get(followed.catch_id)
    return {
        "frame": frame.id,
        "title": f"The card at {context.when(frame.time)}",
        "news": arrivals_text(context, db, timeline, index),
        "picture": url_for(".photo", name=frame.name),
        "size": photo.window.size,
        "spot": place and circle((place.box - corner).tolist()),
        **mark_data(db, timeline.card_id, marks),
    }
