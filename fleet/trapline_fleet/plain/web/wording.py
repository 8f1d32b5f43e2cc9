"""Times and catches in the words of the pages."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo

from trapline_fleet.plain.records import DAY_S, Exposure, Visit


def day(moment: float, zone: tzinfo) -> str:
    local = datetime.fromtimestamp(moment, zone)
    return f"{local:%a} {local.day} {local:%b %Y}"


def duration(seconds: float) -> str:
    if seconds < 3600:
        return "under an hour"
    number, unit = (seconds / 3600, "hour") if seconds < DAY_S else (seconds / DAY_S, "day")
    number = round(number, 1 if unit == "day" else 0)
    return f"{number:g} {unit}{'' if number == 1 else 's'}"


def insects(number: int, kind: str = "") -> str:
    return " ".join(filter(None, (f"{number:,}", kind, "insect" if number == 1 else "insects")))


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
    return f"{found or 'Nothing new'} in {exposed(sides)}."


def exposed(sides: Sequence[Exposure]) -> str:
    """Say how long a card has been catching, which may differ between its sides."""
    first, *other = _once(duration(side.end - side.start) for side in sides)
    return f"{first} on one side and {other[0]} on the other" if other else first


def _once(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
