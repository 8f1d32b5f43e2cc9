"""What a visit's photos may be, and which of their insects would then be new."""

from collections.abc import Sequence
from itertools import permutations
from typing import Literal, NamedTuple

from trapline_fleet.plain.exposures import added
from trapline_fleet.plain.records import (
    ONE_VISIT_S,
    PART_OF_A_SIDE,
    Box,
    Card,
    Exposure,
    Match,
    Photo,
    Side,
    Visit,
)

Kind = Literal["same", "other-side", "replaced", "hung-on", "fresh", "unknown"]
_BOTH_SIDES = (0, 1)


class Plan(NamedTuple):
    """What one photo adds to a card."""

    side: int
    # When the time began in which its new insects landed. None if it gives no number.
    since: float | None
    new: list[int]
    missing: list[Box]
    is_partial: bool = False
    # The side's last photo left out a part, whose insects show only now.
    makes_up: bool = False


class Choice(NamedTuple):
    kind: Kind
    plans: list[Plan]
    # The card that the photos continue. None if they begin one.
    card: Card | None = None


def choices_of(visit: Visit, photos: Sequence[Photo], last: Visit | None) -> list[Choice]:
    """List the answers that the technician can give. If there is only one, nobody is asked."""
    unknown = Choice("unknown", new_card(photos, None))
    if visit.shows_earlier_card:
        return [unknown]
    choices = []
    if last and (card := last.card):
        sides = max(permutations(_BOTH_SIDES, len(photos)), key=lambda one: _fit(photos, one))
        matches = [_match(photo, side) for photo, side in zip(photos, sides, strict=True)]
        same = Choice("same", list(map(_plan, photos, sides, [card] * len(photos))), card)
        if any(one.is_sure for one in matches if one):
            return [same]
        if any(matches):
            choices.append(same)
        if len(photos) == len(card.sides) == 1:
            choices.append(Choice("other-side", [_plan(photos[0], 1, card)], card))
        choices.append(Choice("replaced", new_card(photos, last.taken)))
    return [*choices, Choice("hung-on", unknown.plans), Choice("fresh", unknown.plans), unknown]


def new_card(photos: Sequence[Photo], hung: float | None) -> list[Plan]:
    """Plan the first photos of a card, on which every insect has landed since it was hung."""
    return [Plan(n, hung, list(range(len(one.marks))), []) for n, one in enumerate(photos)]


def card_after(card: Card, visit: Visit, photos: Sequence[Photo], plans: Sequence[Plan]) -> Card:
    """Return a card as a visit leaves it. Each side that was photographed holds what it adds."""
    sides = dict(enumerate(card.sides))
    card_sides = len(sides.keys() | {plan.side for plan in plans})
    latest = max((side.photographed for side in card.sides), default=0)
    for photo, plan in zip(photos, plans, strict=True):
        # A side that is sent by itself a little later belongs to the same visit.
        is_sent_after = visit.taken - latest < ONE_VISIT_S and (plan.since or 0) < latest
        side = Side(photo.id, latest if is_sent_after else visit.taken, plan.is_partial)
        if plan.since is not None:
            labels = [photo.marks[row].label for row in plan.new]
            side.caught = Exposure(
                plan.since,
                side.photographed,
                {label: labels.count(label) for label in visit.roles},
                labels.count(None),
                PART_OF_A_SIDE if plan.is_partial else 1,
                card_sides,
                f"{card.id}/{plan.side}",
            )
            if plan.makes_up and (earlier := sides[plan.side].caught):
                side.caught = added(earlier, side.caught)
        sides[plan.side] = side
    return Card(card.id, card.hung, [sides[number] for number in sorted(sides)])


def _match(photo: Photo, side: int) -> Match | None:
    return next((one for one in photo.matches if one.side == side), None)


def _fit(photos: Sequence[Photo], sides: Sequence[int]) -> tuple[int, int, int]:
    """Rate one way to pair photos with sides: by proof, and then by how much it explains."""
    pairs = [
        (one, found) for one, n in zip(photos, sides, strict=True) if (found := _match(one, n))
    ]
    known = sum(len(photo.marks) - len(match.new) for photo, match in pairs)
    return sum(match.is_sure for _, match in pairs), len(pairs), known


def _plan(photo: Photo, side: int, card: Card) -> Plan:
    if match := _match(photo, side):
        last = card.sides[side]
        since: float | None = last.photographed
        makes_up = match.shows_more or last.is_partial
        if makes_up and last.caught:
            since = last.caught.start
        elif match.shows_more and last.photographed - (card.hung or 0) >= ONE_VISIT_S:
            # Nobody knows since when the part that was left out has been catching.
            since = None
        is_partial = match.is_partial or (last.is_partial and match.leaves_out)
        return Plan(side, since, match.new, match.missing, is_partial, makes_up)
    # A side that has never been photographed has been catching since the card was hung.
    hung = card.hung if side >= len(card.sides) else None
    return Plan(side, hung, list(range(len(photo.marks))), [])
