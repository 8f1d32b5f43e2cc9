"""Find the date and time in one photo's path, in every order in which they could be read.

Left to itself, dateutil reads `2026-06-01_08-10-00` as eight o'clock in another zone, and swaps day
and month where one order fails. So it gets each part cut out, and in a fixed order.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timezone
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

from trapline.config import DateOrder

# The places of year, month and day.
_PLACES: dict[DateOrder, tuple[int, int, int]] = {
    "day-first": (2, 1, 0),
    "month-first": (2, 0, 1),
    "year-first": (0, 1, 2),
}
_NAMES = parser.parserinfo()
_PARTS = {
    "Y": r"(?:19|20)\d\d",
    "N": r"\d\d?",
    "M": rf"(?<![a-z])(?:{'|'.join(name for names in _NAMES.MONTHS for name in names)})(?![a-z])",
    "G": r"(?:st|nd|rd|th)?[-_.,/ ]{0,2}",
    "S": r"[-_.:/ ]",
    # A time, and perhaps a zone, before the year, as `date` writes them.
    "T": r"[-_ ]+\d\d?(?:[-_.: ]?\d\d){1,2}(?:[-_ ]+[a-z]{2,5}){0,2}[-_ ]+",
}
_Y: tuple[DateOrder, ...] = ("year-first",)
_DM: tuple[DateOrder, ...] = ("day-first", "month-first")
# Each form has its pattern and its possible orders. A counter or an ID can look like a "bare" one.
_FORMS: dict[str, tuple[str, tuple[DateOrder, ...]]] = {
    "year first": (r"(?P<a>{Y})(?P<s>{S})(?P<b>{N})(?P=s)(?P<c>\d\d|\d(?!\d))", _Y),
    "split by a folder": (r"(?=.{{4,7}}/)(?P<a>{Y}){S}?(?P<b>\d\d){S}?(?P<c>\d\d)(?!\d)", _Y),
    "with signs": (r"(?P<a>{Y})[年년] ?(?P<b>{N})[月월] ?(?P<c>{N})[日일]", _Y),
    "year last": (r"(?P<a>{N})(?P<s>{S})(?P<b>{N})(?P=s)(?P<c>{Y})(?!\d)", _DM),
    "year, named month": (r"(?P<a>{Y}){G}(?:\d\d{G})?(?P<b>{M}){G}(?P<c>{N})(?!\d)", _Y),
    "day, named month": (r"(?P<a>{N}){G}(?P<b>{M}){G}(?P<c>{Y})(?!\d)", _DM[:1]),
    "named month, day": (r"(?P<a>{M}){G}(?P<b>{N}){G}(?<!\d)(?P<c>{Y})(?!\d)", _DM[1:]),
    "month, day, time": (r"(?P<a>{M}){G}(?P<b>{N})(?={T}(?P<c>{Y})(?!\d))", _DM[1:]),
    "day, month, time": (r"(?P<a>{N}){G}(?P<b>{M})(?={T}(?P<c>{Y})(?!\d))", _DM[:1]),
    "short, named month": (r"(?P<a>{N}){G}(?P<b>{M}){G}(?P<c>\d\d)(?!\d)", (*_DM[:1], *_Y)),
    "short": (r"(?P<a>{N})(?P<s>{S})(?P<b>{N})(?P=s)(?P<c>\d\d)(?!\d)", (*_DM, *_Y)),
    "bare year first": (r"(?P<a>{Y})(?P<b>\d\d)(?P<c>\d\d)", _Y),
    "bare year apart": (r"(?P<a>{Y}){S}(?P<b>\d\d)(?P<c>\d\d)(?={S}?\d{{6}})", _Y),
    "bare year last": (r"(?P<a>\d\d)(?P<b>\d\d)(?P<c>{Y})", _DM),
    "bare short": (r"(?P<a>\d\d)(?P<b>\d\d)(?P<c>\d\d)(?=[-_T ]?\d{{6}})", (*_DM, *_Y)),
}
# As lookaheads, so that dates which overlap are all found.
_DATES = {
    form: re.compile(rf"(?<!\d)(?=(?P<date>{pattern.format(**_PARTS)}))", re.I)
    for form, (pattern, _) in _FORMS.items()
}
_UNIX = re.compile(r"(?<!\d)(1\d{9})(?:\.?(\d{3})(?:\d{3}){0,2})?(?![\da-z])", re.I)

_END = (
    r"(?!\d)(?:[-_\s]?(?P<half>[ap])\.?\s?m(?![a-z]))?"
    r"(?:[_ ]?(?P<utc>Z|UTC|GMT)(?![a-z]))?"
    r"(?: ?(?P<offset>\+\d\d[-_:]?\d\d|-\d\d:?(?:00|30|45))(?!\d))?"
)
_FRACTION = r"(?:[.,](?P<f>\d{3})\d{0,6})?"
_WITH_SECONDS = [
    re.compile(rf"(?<!\d){pattern}{_END}", re.I)
    for pattern in (
        r"(?P<h>\d\d?)(?:(?P<x>[-_.: ])|[h/时時])(?P<m>\d\d?)(?(x)(?P=x)|[-_.m/分])(?P<s>\d\d?)"
        + rf"{_FRACTION}s?",
        r"(?P<run>(?P<h>\d\d)(?P<m>\d\d)(?P<s>\d\d))(?:\.?(?P<f>\d{3})\d{0,3})?",
    )
]
_WITHOUT_SECONDS = [
    re.compile(pattern + _END, re.I)
    for pattern in (
        r"(?P<h>\d\d?)[-_.:h/](?P<m>\d\d)(?![-.:]\d\d(?!\d))",
        r"(?P<run>(?P<h>\d\d)(?P<m>\d\d))",
    )
]
# Straight after a date's digits, where some cameras add hundredths or a shot's number.
_JOINED = re.compile(rf"(?P<h>\d\d)(?P<m>\d\d)(?P<s>\d\d)\d\d?{_END}", re.I)
_LINK = re.compile(r"[-_.,/T\s]{0,3}(?:(?:at|um|om|à|a las?|alle|às|kl\.?)[_ ])?", re.I)


class Stamp(NamedTuple):
    form: str
    # Only the orders in which it is a date.
    dates: dict[DateOrder, date]
    # With a zone if the name states one.
    time: time | None
    # The digits of a time without separators, which may be a counter instead.
    run: int | None
    # Where the date begins in the path, and the path without the date and time.
    start: int
    rest: str


def find_stamp(path: str) -> Stamp | None:
    """Return the fullest stamp in a path that has slashes and no suffix."""
    name_at = path.rfind("/") + 1

    def fullness(stamp: Stamp) -> tuple[int, ...]:
        has_century = "short" not in stamp.form and stamp.form != "bare Unix"
        has_time = stamp.time is not None or stamp.run is not None
        in_name = has_century and stamp.start >= name_at
        # What reads more of the name leaves less of it.
        read = -len(stamp.rest) if has_time else 0
        return bool(stamp.dates), in_name, has_time, has_century, read, stamp.start

    return max(_stamps(path, name_at), key=fullness, default=None)


def _stamps(path: str, name_at: int) -> Iterator[Stamp]:
    for form, pattern in _DATES.items():
        for found in pattern.finditer(path):
            start, end = found.span("date")
            clock = _find_time(path, start, end, name_at)
            if clock is None and _is_part_of_more(form, path, start, end):
                continue
            dates = _dates(found.group("a", "b", "c"), _FORMS[form][1])
            rest = path[:start] + path[end:]
            if clock is None:
                yield Stamp(form, dates, None, None, start, rest)
                continue
            # Google's phones name their photos in UTC.
            taken = _time(clock, path[name_at:].startswith("PXL_"), "T" in path[end : end + 1])
            run = int(digits) if (digits := clock.groupdict().get("run")) else None
            yield Stamp(form, dates, taken, run, start, rest.replace(clock[0], "", 1))
    for found in _UNIX.finditer(path, name_at):
        when = datetime.fromtimestamp(float(f"{found[1]}.{found[2] or 0}"), timezone.utc)
        rest = path[: found.start()] + path[found.end() :]
        yield Stamp("bare Unix", {_Y[0]: when.date()}, when.timetz(), None, found.start(), rest)


def _is_part_of_more(form: str, path: str, start: int, end: int) -> bool:
    """Return whether what looks like a date without a time is cut out of something else."""
    if path[end : end + 1].isdigit() or ("short" in form and "/" in path[start:end]):
        return True
    # A year with an hour and a minute, as in 01-juni-2026-08-10-00 and 2026/08-10-00.
    has_seconds = re.match(r"[-_.]\d\d(?!\d)", path[end:]) is not None
    ends_a_date = re.search(r"(?<![^\W_])\d\d?[-_. ]+[^\W\d_]{3,}[-_. ]+$", path[:start])
    return has_seconds and (form == "split by a folder" or ends_a_date is not None)


def _find_time(path: str, start: int, end: int, name_at: int) -> re.Match[str] | None:
    """Return the time that goes with a date. One that ends in a folder's name is not a photo's."""
    link = _LINK.match(path, end)
    assert link
    after, name = path[link.end() :], path[max(end, name_at) :]
    if path[end - 1].isdigit() and path[end : end + 1].isdigit():
        patterns = (_WITH_SECONDS[1], _JOINED, _WITHOUT_SECONDS[1])
        tries = [pattern.match(after) for pattern in patterns]
    else:
        beside = after if link.end() >= name_at else ""
        tries = [
            *(pattern.match(beside) for pattern in (*_WITH_SECONDS, *_WITHOUT_SECONDS)),
            *(pattern.search(name) for pattern in _WITH_SECONDS),
            *(pattern.search(path[name_at:start]) for pattern in _WITH_SECONDS),
            _WITH_SECONDS[0].search(after),
            _WITHOUT_SECONDS[0].match(after),
        ]
    return next((one for one in tries if one and "/" not in one.string[one.end() :]), None)


@lru_cache(maxsize=1000)
def _dates(fields: tuple[str, ...], orders: tuple[DateOrder, ...]) -> dict[DateOrder, date]:
    dates = {}
    for order in orders:
        year, month, day = (fields[place] for place in _PLACES[order])
        with suppress(ValueError):
            if len(year) > 1:
                number = _NAMES.month(month) or int(month)
                dates[order] = date(_NAMES.convertyear(int(year)), number, int(day))
    return dates


def _time(found: re.Match[str], is_utc: bool, is_iso: bool) -> time | None:
    part = found.groupdict().get
    offset = re.sub(r"(?<=\d)\D", "", part("offset") or "")
    # Outside ISO 8601, a minus and four digits are more likely a counter.
    if offset.startswith("-") and not (is_iso or ":" in found["offset"] or part("utc")):
        offset = ""
    text = f"{part('h')}:{part('m')}:{part('s') or 0:0>2}.{part('f') or 0}"
    text += f" {part('half')}m" if part("half") else ""
    text += f" {offset or '+0000'}" if offset or is_utc or part("utc") else ""
    with suppress(ValueError):
        # The offset is made a fixed one, which also refuses one of over a day.
        taken = parser.parse(text)
        shift = taken.utcoffset()
        return taken.time().replace(tzinfo=None if shift is None else timezone(shift))
    return None
