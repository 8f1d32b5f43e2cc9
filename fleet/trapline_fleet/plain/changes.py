"""Accept, discard or take back a visit. Call each inside `changing_positions`.

Asking twice for any of them does no more than asking once.
"""

import uuid
from collections.abc import Sequence
from datetime import tzinfo
from typing import NamedTuple

import sqlalchemy as sa

from trapline.errors import ChangeError
from trapline_fleet.plain import times
from trapline_fleet.plain.choices import Choice, card_after, choices_of, new_card
from trapline_fleet.plain.records import Card, Photo, Position, Visit
from trapline_fleet.storage import photos, visits

_ANSWERS = {
    "same": "it is the same card, which has stayed up",
    "other-side": "it is the other side of the last card",
    "replaced": "it is a new card, hung at the last visit",
    "hung-on": "it was hung on {}",
    "fresh": "it had only just been hung",
    "unknown": "nobody knows when it was hung",
}


class Answer(NamedTuple):
    """What the technician has said of a visit, as it was typed."""

    # The version of the position that the page was made from.
    version: int | None
    kind: str = ""
    taken: str = ""
    hung: str = ""

    def in_words(self) -> str:
        photographed = self.taken and f"it was photographed on {self.taken}"
        which = _ANSWERS.get(self.kind, "").format(self.hung)
        return ", and ".join(filter(None, (photographed, which)))


def last_visit(connection: sa.Connection, position: Position) -> Visit | None:
    return next(iter(visits.accepted_visits(connection, position.id, 1)), None)


def photos_of(connection: sa.Connection, visit: Visit) -> list[Photo]:
    """Return a visit's photos, or none if any has been thinned out."""
    found = [one for id_ in visit.photo_ids if (one := photos.find_photo(connection, id_))]
    return found if len(found) == len(visit.photo_ids) else []


def accept(
    connection: sa.Connection, position: Position, visit: Visit, answer: Answer, zone: tzinfo
) -> None:
    if visit.card:
        if answer.in_words() != visit.answer:
            raise ChangeError(
                f"This card had already been accepted, with another answer: {visit.answer}. "
                "Yours was not used. If yours is right, take the visit back and accept it again."
            )
        return
    if not answer.version == visit.compared_at == position.version:
        raise ChangeError(
            "This position has changed since that page was loaded, so nothing was accepted. "
            "The card has been compared again. Check it, and accept it if it is still right."
        )
    last, own = last_visit(connection, position), photos_of(connection, visit)
    choice = _chosen(choices_of(visit, own, last), answer.kind)
    times.redate(visit, answer.taken, zone)
    if times.is_out_of_order(visit, last, zone):
        raise ChangeError(
            "Nothing was accepted, because a later visit has been. Correct the date of the "
            "photo, or take the later visit back first."
        )
    visit.taken = max(visit.taken, last.taken + 1) if last else visit.taken
    hung = visit.taken if choice.kind == "fresh" else choice.plans[0].since
    if choice.kind == "hung-on":
        hung = times.time_hung(answer.hung, visit, last, zone)
        choice = choice._replace(plans=new_card(own, hung))

    card = choice.card or Card(uuid.uuid4().hex[:12], hung, [])
    visit.answer = answer.in_words()
    visit.card = card_after(card, visit, own, choice.plans)
    for photo, plan in zip(own, choice.plans, strict=True):
        visit.caught.append(visit.card.sides[plan.side].caught)
        photo.new, photo.missing, photo.matches = plan.new, plan.missing, []
        photos.update_photo(connection, photo)
    visits.save_visit(connection, visit)
    position.roles |= visit.roles
    position.retired = False
    _note_change(connection, position)


def discard(connection: sa.Connection, visit: Visit) -> None:
    if visit.card:
        raise ChangeError(
            "This card has been accepted since that page was loaded, so it was not discarded. "
            "If that was a mistake, take it back."
        )
    photos.delete_photos(connection, visit.photo_ids)
    visits.delete_visit(connection, visit.id)


def take_back(
    connection: sa.Connection, position: Position, visit: Visit, version: int | None
) -> None:
    """Make a visit wait again, with all later ones, whose counts were built on it."""
    if not visit.card:
        return
    if version != position.version:
        raise ChangeError(
            "This position has changed since that page was loaded, so nothing was taken back. "
            "Check it, and take it back again if that is still right."
        )
    for one in visits.accepted_visits(connection, position.id, since=visit.taken):
        if not (own := photos_of(connection, one)):
            raise ChangeError("This visit is too old to be taken back: its photos are not kept.")
        one.card, one.caught, one.answer = None, [], ""
        visits.save_visit(connection, one)
        for photo in own:
            photo.new, photo.missing = [], []
            photos.update_photo(connection, photo)
    _note_change(connection, position)


def _chosen(choices: Sequence[Choice], kind: str) -> Choice:
    for choice in choices:
        if choice.kind == kind or len(choices) == 1:
            return choice
    raise ChangeError("Say which card this is, and when it was hung. Then accept it.")


def _note_change(connection: sa.Connection, position: Position) -> None:
    """Store a position's next version, and keep the photos that later visits will need."""
    last = last_visit(connection, position)
    position.visited = last.taken if last else None
    visits.save_position(connection, position)
    waiting = [one for one in visits.waiting_visits(connection) if one.position_id == position.id]
    needed = [id_ for one in waiting for id_ in one.photo_ids]
    needed += [side.photo_id for side in last.card.sides] if last and last.card else []
    photos.keep_only(connection, position.id, needed)
