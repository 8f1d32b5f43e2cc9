"""Traps and plain cards with given weekly catches, and what the heat table shows of them."""

from datetime import datetime, timedelta, timezone

from support.simulated_trap import LABELS, ROLES, SimulatedTrap
from trapline_fleet.plain.records import Card, Exposure, Position, Visit
from trapline_fleet.storage.visits import save_position, save_visit
from trapline_fleet.views.weeks.rows import Group
from trapline_fleet.web.cells import mean_cells, trap_cells

DAY = 24 * 60
# A Thursday.
NOW = datetime(2026, 6, 18, 12, tzinfo=timezone.utc)
COLUMNS = (*(f"{back} ago" for back in range(7, 0, -1)), "so far", "latest", "change", "unnamed")


def season(trap_id, weekly, now, site=None, label="whitefly", blind=(), others=(), **health):
    """A trap with a photo late each day, whose last week ends yesterday, and with one photo now.

    It is blind on the days that are so many days ago, and its card keeps what lands then.
    `others` land on each day.
    """
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    days = 7 * len(weekly)
    trap = SimulatedTrap(trap_id, midnight - timedelta(days, minutes=10), site=site)
    trap.open_card()
    unseen = []
    for index in range(days):
        total, weekday = weekly[index // 7], index % 7
        unseen += [label] * (total * (weekday + 1) // 7 - total * weekday // 7) + list(others)
        if days - index in blind:
            trap.frame(quality="blocked", minutes=DAY)
        else:
            trap.frame(unseen, minutes=DAY)
            unseen = []
    minutes = (now - trap.time) / timedelta(minutes=1)
    trap.frame(*(((), "blocked") if 0 in blind else (unseen,)), minutes=minutes)
    trap.health(**health)
    return trap


def plain_card(connection, name, readings, last_read, site=None):
    """Store a position whose readings each have their days exposed and their new whiteflies.

    They may also have the number of sides that were photographed.
    """
    end = last_read.timestamp()
    save_position(connection, Position(name, name, site, roles=ROLES, visited=end))
    for number, (days, caught, *sides) in enumerate(reversed(readings)):
        start = end - days * 86400
        exposure = Exposure(start, end, dict.fromkeys(LABELS, 0) | {"whitefly": caught}, 0)
        exposure = exposure._replace(sides=sides[0], card_sides=sides[0]) if sides else exposure
        visit = Visit(f"{name} {number}", name, [], end, True, "simulated", ROLES)
        visit.card, visit.caught = Card(visit.id, start, []), [exposure]
        save_visit(connection, visit)
        end = start


def shown(item, *columns):
    cells = (mean_cells if isinstance(item, Group) else trap_cells)(item, [10])
    texts = [" ".join(f"{cell.text} {cell.note}".split()) for cell in cells]
    return [texts[COLUMNS.index(column)] for column in columns]
