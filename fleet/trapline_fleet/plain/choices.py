"""What a visit's photos may be, and which of their insects would then be new."""

from collections.abc import Sequence
from itertools import permutations
from typing import Literal, NamedTuple

from trapline_fleet.plain.records import Box, Card, Exposure, Match, Photo, Visit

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


def caught_by(photo: Photo, plan: Plan, visit: Visit) -> Exposure | None:
    if plan.since is None:
        return None
    labels = [photo.marks[row].label for row in plan.new]
    counts = {label: labels.count(label) for label in visit.roles}
    return Exposure(plan.since, visit.taken, counts, labels.count(None))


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
        since = card.sides[side].photographed
        return Plan(side, since, match.new, match.missing, match.is_partial)
    # A side that has never been photographed has been catching since the card was hung.
    hung = card.hung if side >= len(card.sides) else None
    return Plan(side, hung, list(range(len(photo.marks))), [])
