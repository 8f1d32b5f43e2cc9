"""Times and catches in the words of the pages."""

from collections import Counter
from datetime import tzinfo

from trapline_fleet.plain.choices import Choice
from trapline_fleet.plain.records import DAY_S, ONE_VISIT_S, Visit
from trapline_fleet.plain.times import date_at
from trapline_fleet.web.dates import long_date

_UNMATCHED = "it does not match the side that was photographed before"
_WAS_PARTIAL = "its last photo showed only a part of it"
_UNDATED = "nobody knows when the card was hung"


def day(moment: float, zone: tzinfo) -> str:
    local = date_at(moment, zone)
    return f"{local:%a} {long_date(local)}"


def duration(seconds: float) -> str:
    if seconds < 3600:
        return "under an hour"
    number, unit = (seconds / 3600, "hour") if seconds < DAY_S else (seconds / DAY_S, "day")
    number = round(number, 1 if unit == "day" else 0)
    return f"{number:g} {unit}{'' if number == 1 else 's'}"


def insects(number: int, kind: str = "") -> str:
    return " ".join(filter(None, (f"{number:,}", kind, "insect" if number == 1 else "insects")))


def new_insects(choice: Choice) -> str:
    return insects(sum(len(plan.new) for plan in choice.plans if plan.since is not None), "new")


def caveats(choice: Choice, visit: Visit) -> str:
    """Say why the number for a card that has stayed up is less than its whole catch, if it is."""
    known, said = choice.card.sides if choice.card else [], []
    for plan in choice.plans:
        which = "One side" if len(choice.plans) > 1 else "This side"
        if plan.since is None:
            cause = _UNMATCHED if plan.side < len(known) else _UNDATED
            cause = _WAS_PARTIAL if plan.makes_up else cause
            said.append(f"{which} gives no number today, because {cause}. It counts from now on.")
        elif plan.is_partial:
            said.append(f"{which} is only partly in the photo, so its number is too low.")
        elif plan.makes_up:
            said.append(
                f"{which} is counted together with its last photo, which showed less of it."
            )
    shown = {plan.side for plan in choice.plans}
    others = (side for number, side in enumerate(known) if number not in shown)
    if any(side.photographed < visit.taken - ONE_VISIT_S for side in others):
        said.append("The other side is missing, so the number is too low until you send that too.")
    return " ".join(dict.fromkeys(said))


def left_out(visit: Visit, last: Visit | None) -> str:
    """Warn of a new card that is sent with fewer sides than the one before it had."""
    if not (last and last.card and len(visit.photo_ids) < len(last.card.sides)):
        return ""
    return (
        "Both sides were counted here before. With only one, the number is too low until you send "
        "the other too."
    )


def catch(visit: Visit) -> str:
    """Say what an accepted visit has added, and in how long."""
    sides = [side for side in visit.caught if side]
    if not sides:
        return "No number: counting starts here."
    counts = Counter[str]()
    for side in sides:
        counts.update(side.counts)
    named = [f"{number:,} {label}" for label, number in counts.items() if number]
    unnamed = sum(side.abstentions for side in sides)
    found = ", ".join([*named, f"{unnamed:,} not named"] if unnamed else named)
    first, *other = dict.fromkeys(duration(side.end - side.start) for side in sides)
    exposed = f"{first} on one side and {other[0]} on the other" if other else first
    if any(side.sides < 1 for side in sides):
        exposed += ", on a part of the card"
    elif len(sides) < sides[0].card_sides:
        exposed += ", on one side of two"
    return f"In {exposed}: {found or 'nothing new'}."
