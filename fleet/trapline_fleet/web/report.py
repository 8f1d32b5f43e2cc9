"""The weekly report: one HTML file that needs nothing else, and prints on two pages at most."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader

from trapline.config.alerts import ALL
from trapline.errors import TraplineError
from trapline_fleet.views.names import folded, natural_key, site_key
from trapline_fleet.views.weeks.arranging import Block, ranked, shade_steps
from trapline_fleet.views.weeks.figures import UNNAMED
from trapline_fleet.views.weeks.rows import Group, Row, by_site, rows_of
from trapline_fleet.views.weeks.sources import Fleet, Source
from trapline_fleet.views.weeks.subjects import subjects_in, usual_subject
from trapline_fleet.web.cells import HELPERS

# With these, the longest report fills two sheets of A4 or of Letter.
_SPECIES, _TABLES, _TABLE_LINES, _TROUBLES = 6, 3, 33, 8
_LEAST_LINES_A_TABLE = 7
_NAMES_IN_AN_ERROR = 20
_HERE = Path(__file__).parent
TEMPLATES = Environment(
    loader=FileSystemLoader([_HERE / "templates", _HERE / "static"]),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(HELPERS)


class Report(NamedTuple):
    file_name: str
    html: str


class _Table(NamedTuple):
    """One subject's heat table. It holds every site and trap, or else only the leading ones."""

    subject: str
    everyone: Group
    blocks: list[Block]
    leaders: list[Row]
    steps: list[int]


def weekly_report(fleet: Fleet, site: str | None = None, subject: str | None = None) -> Report:
    """Write the report of one site, or of all. It tells nothing of any other site."""
    weeks = fleet.weeks
    if weeks.is_past and not fleet.sources:
        last = f"; the last usable photo is of {fleet.last_seen}" if fleet.last_seen else ""
        raise TraplineError(f"no trap has data in or just before the week of {weeks.monday}{last}")
    sources = fleet.sources if site is None else _at_site(fleet.sources, site)
    if not sources:
        raise TraplineError("no trap is in use yet, so there is nothing to report")
    roles = subjects_in(sources)
    first = _subject_named(subject, [*subjects_in(fleet.sources)]) if subject else None
    groups = {
        one: Group(one, rows_of(sources, one)) for one in dict.fromkeys([*roles, first or ALL])
    }
    pressing = sorted(roles, key=lambda one: (not groups[one].at_limit, not groups[one].rising))
    pests = [one for one in pressing if _needs_a_table(groups[one], roles[one])]
    tabled = list(dict.fromkeys([first or next(iter(pests), usual_subject(roles)), *pests]))
    species = [one for one in dict.fromkeys([*tabled, *pressing]) if one not in (UNNAMED, ALL)]
    troubled = [source for source in sources if source.troubles]
    has_cameras = any(source.has_camera for source in sources)
    title = "All sites" if site is None else sources[0].site or "Traps without a site"
    html = TEMPLATES.get_template("report.html").render(
        title=title,
        time=fleet.time,
        weeks=weeks,
        outage=fleet.outage if has_cameras and not weeks.is_past else None,
        roles=roles,
        summary=[groups[one] for one in (*species[:_SPECIES], UNNAMED, ALL)],
        more_species=len(species[_SPECIES:]),
        tables=_tables([groups[one] for one in tabled[:_TABLES]]),
        troubled=troubled[:_TROUBLES],
        more_troubled=len(troubled[_TROUBLES:]),
        down=[one.name for one in sources if one.has_camera and one.id in fleet.down],
        unknown_limits=sorted({key for one in sources for key in one.limits} - roles.keys()),
        has_plain_cards=not all(source.has_camera for source in sources),
    )
    name = "-".join(re.findall(r"\w+", folded(title)))[:50]
    when = f"week-of-{weeks.monday}" if weeks.is_past else weeks.last_day
    return Report(f"trapline-{name}-{when}.html", html)


def _needs_a_table(group: Group, role: str) -> bool:
    if group.at_limit or (group.rising and group.name != ALL and role != "beneficial"):
        return True
    is_pest = role != "beneficial" and group.name not in (UNNAMED, ALL)
    return is_pest and any(row.series.most_recent.number for row in group.rows)


def _tables(groups: Sequence[Group]) -> list[_Table]:
    """Share the report's lines among tables. The first has as many as the others can spare."""
    tables, room = [], _TABLE_LINES
    for index, group in enumerate(groups):
        lines = room - _LEAST_LINES_A_TABLE * len(groups[index + 1 :])
        sites = ranked(by_site(group.rows))
        headings = len(sites) if sites[1:] else 0
        if headings + len(group.rows) <= lines:
            blocks, leaders = [Block(site, ranked(site.rows)) for site in sites], []
            room -= headings + len(group.rows)
        else:
            blocks = [Block(site, []) for site in sites[: min(headings, lines // 3)]]
            # A trap with a low limit of its own must not be crowded out.
            rows = sorted(ranked(group.rows), key=lambda row: not row.is_at_limit)
            leaders, room = rows[: lines - len(blocks)], room - lines
        tables.append(_Table(group.name or "", group, blocks, leaders, shade_steps(group.rows)))
    return tables


def _at_site(sources: Sequence[Source], site: str) -> list[Source]:
    names = {site_key(source.site): source.site or "" for source in sources}
    key = site_key(site if site_key(site) in names else _one_of("site", site, [*names.values()]))
    return [source for source in sources if site_key(source.site) == key]


def _subject_named(name: str, subjects: Sequence[str]) -> str:
    return name if name in subjects else _one_of("species", name, subjects)


def _one_of(kind: str, typed: str, names: Sequence[str]) -> str:
    """Return the one name that was typed, with or without its capitals and accents."""
    alike = [name for name in names if folded(name) == folded(typed)]
    if len(alike) == 1:
        return alike[0]
    choices = sorted(filter(None, alike or names), key=natural_key)[:_NAMES_IN_AN_ERROR]
    hint = f"; choose from {', '.join(map(repr, choices))}" if choices else ""
    raise TraplineError(f"no {kind} is called {typed!r}{hint}")
