"""What the heat table's cells say, from messages and readings, on a Thursday."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from support.seasons import DAY, NOW, plain_card, season, shown
from support.simulated_trap import SimulatedTrap
from support.stored import on_both, records, store
from trapline_fleet.settings import FleetAlerts, ServiceConfig
from trapline_fleet.storage.traps import changing
from trapline_fleet.views.weeks.ahead import CountingAhead
from trapline_fleet.views.weeks.arranging import pages_of, ranked
from trapline_fleet.views.weeks.rows import Group, by_site, rows_of
from trapline_fleet.views.weeks.sources import read_fleet


@on_both
def test_a_row_has_calendar_weeks_and_the_latest_seven_days(rows, database):
    trap = season("a", [70, 140, 350], NOW, others=[None, "macrolophus"])
    row = rows(trap)["a"]
    weeks = shown(row, "4 ago", "3 ago", "2 ago", "1 ago", "so far")
    assert weeks == ["no data", "≥40 in 4 d", "110", "260", "150 in 4 d"]
    assert shown(row, "latest", "change", "unnamed") == ["350", "+210 from 140", "7"]
    assert shown(rows(subject="all")["a"], "latest") == ["364"]
    assert shown(rows(subject="nesidiocoris")["a"], "latest", "change") == ["0", "same from 0"]
    assert shown(rows(subject="thrips")["a"], "latest", "change") == ["not counted", "unknown"]


@pytest.mark.parametrize("weekly", [[69, 164, 345], [28, 28, 182]])
def test_a_climb_and_a_jump_are_rising_in_the_table_and_the_service_list(rows, database, weekly):
    with database.writing() as connection:
        plain_card(connection, "card", [(7, total) for total in weekly], NOW - timedelta(5))
    found = rows(season("a", weekly, NOW), season("steady", [90, 100, 95], NOW))
    assert {name for name, row in found.items() if row.series.rise} == {"a", "card"}
    needs = {row["trap"]: row["need"] for row in records(database, "service", now=NOW.timestamp())}
    assert needs == {"a": "rising", "steady": "none"}


@pytest.mark.parametrize(
    ("weekly", "blind", "cells"),
    [
        ([0, 0, 0], (), ["none in 4 d", "0", "same from 0"]),
        ([0, 0, 0], range(6), ["no data", "? in 2 d", "unknown"]),
        ([0, 0, 0], range(3), ["? in 1 d", "? in 5 d", "unknown"]),
        ([70, 70, 70], range(6), ["no data", "≥20 in 2 d", "unknown"]),
        ([70, 70, 70], range(12), ["no data", "no data", "unknown"]),
        # The card keeps what lands, so a blind spell within a week takes nothing from it.
        ([70, 70, 70], range(5, 7), ["30 in 4 d", "70", "same from 70"]),
        ([70, 70, 70], range(3, 17), ["160 in 17 d", "160 in 16 d", "unknown"]),
    ],
)
def test_a_week_that_was_not_watched_never_reads_like_one_that_was(rows, weekly, blind, cells):
    row = rows(season("a", weekly, NOW, blind=blind), per_week={"whitefly": 100})["a"]
    assert shown(row, "so far", "latest", "change") == cells
    assert (row.series.rise, row.is_at_limit) == (None, False)
    assert row.source.troubles == (["blind"] if 0 in blind else [])


def test_a_blind_trap_does_not_lower_its_sites_mean(rows):
    found = rows(
        season("a", [70, 70], NOW, "Almería"),
        season("b", [70, 210], NOW, " ALMERÍA"),
        season("blind", [700, 7], NOW, "Almería", blind=range(6)),
        season("c", [7, 98], NOW, "Almeria"),
        season("lost", [7, 7], NOW, blind=range(15)),
    )
    first, second, last = ranked(by_site(list(found.values())))
    assert (first.name, second.name, last.name) == ("Almería", "Almeria", None)
    assert shown(first, "latest", "change") == ["140 2 of 3", "+70 from 70"]
    assert shown(last, "latest") == ["no data"]
    for reverse in (False, True):
        assert ranked(found.values(), "latest", reverse)[-1].source.name == "lost"


def test_a_traps_limit_comes_before_its_sites_and_that_before_the_fleets(rows):
    found = rows(
        season("own", [70], NOW, "North", per_week={"whitefly": 80}),
        season("site", [70], NOW, "north"),
        season("part", [350], NOW, "South", blind=range(5)),
        per_week={"whitefly": 100},
        sites={"North": {"per_week": {"whitefly": 70}}},
    )
    assert {name: (row.limit, *shown(row, "latest")) for name, row in found.items()} == {
        "own": (80, "70"),
        "site": (70, "70!"),
        "part": (100, "≥150! in 3 d"),
    }


def test_what_landed_today_ranks_and_reaches_the_limit(rows):
    today = season("today", [7], NOW)
    today.frame(["whitefly"] * 120 + [None] * 9, minutes=0.1)
    found = rows(season("before", [70], NOW), today, per_week={"whitefly": 100})
    assert [(row.source.name, row.is_at_limit) for row in ranked(found.values())] == [
        ("today", True),
        ("before", False),
    ]
    assert shown(found["today"], "unnamed") == ["9 in 4 d"]
    assert shown(Group(None, list(found.values())), "unnamed") == ["4.5"]
    # An alert counts today and the six days before, which neither of those figures does.
    across = season("across", [70], NOW)
    across.frame(["whitefly"] * 40, minutes=0.1)
    row = rows(across, per_week={"whitefly": 100})["across"]
    assert (shown(row, "so far", "latest"), row.is_at_limit) == (["70 in 4 d", "70"], True)


def test_kept_weeks_follow_late_messages_new_names_and_the_date(rows):
    trap = season("a", [70, 70], NOW)
    late = trap.deliveries.pop(-6)
    assert shown(rows(trap)["a"], "latest", "change") == ["≥60 gaps", "unknown"]
    trap.deliveries.append(late)
    assert shown(rows(trap)["a"], "latest") == ["70"]
    trap.revise(list(trap.catches)[-1], None)
    assert shown(rows(trap)["a"], "latest", "unnamed") == ["69", "1"]
    assert shown(rows(now=NOW + timedelta(4))["a"], "latest") == ["≥29 in 4 d"]


def test_a_species_that_was_learned_during_a_week_has_only_part_of_it(rows):
    trap = SimulatedTrap("a", NOW - timedelta(15), labels=("whitefly",))
    trap.open_card()
    for day in range(15):
        trap.labels = ("whitefly", "thrips") if day >= 11 else ("whitefly",)
        trap.frame(trap.labels * 20, minutes=DAY)
    row = rows(trap, subject="thrips")["a"]
    assert shown(row, "2 ago", "latest", "change") == ["not counted", "≥60 in 3 d", "unknown"]
    assert not row.series.rise


def test_a_traps_latest_days_end_at_its_own_midnight(rows):
    zone = ZoneInfo("America/Los_Angeles")
    evening = NOW.astimezone(zone).replace(hour=20)
    trap = season("a", [70, 140], evening)
    trap.zone = zone
    trap.health()
    assert shown(rows(trap, now=evening)["a"], "latest", "change") == ["140", "+70 from 70"]


@on_both
def test_plain_cards_join_by_the_days_that_they_hung(rows, database):
    friday = NOW - timedelta(6)
    with database.writing() as connection:
        plain_card(connection, "weekly", [(7, 70), (7, 140)], friday)
        plain_card(connection, "long", [(7, 14), (21, 210)], friday)
        plain_card(connection, "short", [(3, 30)], NOW)
        plain_card(connection, "forgotten", [(7, 7), (7, 700)], NOW - timedelta(20))
    found = rows()
    cells = ["≈95", "≥90 in 4 d", "no data", "≈140 to 12 Jun", "+70 from 70"]
    assert shown(found["weekly"], "2 ago", "1 ago", "so far", "latest", "change") == cells
    assert shown(found["long"], "latest", "change") == ["≈70 to 12 Jun", "+56 from 14"]
    assert shown(found["short"], "so far", "latest") == ["≥30 in 3 d", "≥30 in 3 d to 18 Jun"]
    assert shown(found["forgotten"], "latest") == ["no data"]
    assert (found["forgotten"].source.troubles, found["forgotten"].series.rise) == (
        ["unread"],
        None,
    )


@pytest.mark.parametrize(
    ("readings", "cells", "is_rising"),
    [
        ([(7, 200, 2), (7, 200, 2), (7, 100, 1)], ["≥100 in 7 d to 18 Jun", "unknown"], False),
        ([(7, 200, 2), (7, 200, 2), (7, 0, 1)], ["? in 7 d to 18 Jun", "unknown"], False),
        ([(7, 100, 1), (7, 100, 1), (7, 220, 2)], ["≈220 to 18 Jun", "unknown"], False),
        ([(7, 40, 2), (7, 40, 2), (7, 200, 1)], ["≥200 in 7 d to 18 Jun", "unknown"], True),
        ([(7, 100, 1), (7, 100, 1), (7, 110, 1)], ["≈110 to 18 Jun", "+10 from 100"], False),
    ],
)
def test_a_side_more_or_less_is_no_rise_or_fall(rows, database, readings, cells, is_rising):
    with database.writing() as connection:
        plain_card(connection, "card", readings, NOW)
    row = rows()["card"]
    assert (shown(row, "latest", "change"), bool(row.series.rise)) == (cells, is_rising)


def test_the_weeks_add_up_to_what_was_caught_and_paging_loses_no_site(rows, database):
    draws, traps, caught = np.random.default_rng(0), [], {}
    with database.writing() as connection:
        for name in map(str, range(20)):
            readings = [(draws.uniform(0.1, 9), int(draws.integers(50))) for _ in range(5)]
            plain_card(connection, name, readings, NOW, f"site {draws.integers(6)}")
            caught[name] = sum(number for _, number in readings)
    for name in "abcd":
        weekly = draws.integers(20, size=3).tolist()
        traps.append(season(name, weekly, NOW, blind=draws.integers(1, 22, 9)))
        caught[name] = sum(weekly)
    found = rows(*traps)
    assert {n: sum(w.number or 0 for w in row.series.weeks) for n, row in found.items()} == caught
    sites = by_site(list(found.values()))
    for lines in (5, 12, 40):
        blocks = [block for page in pages_of(sites, lines) for block in page]
        assert [block.site for block in blocks] == sites
    assert sum(len(block.rows) for block in blocks) == len(found)


@on_both
def test_an_earlier_week_has_its_own_figures_and_marks_but_no_need_of_today(rows, database):
    monday = NOW - timedelta(3)
    with database.writing() as connection:
        plain_card(
            connection, "card", [(7, 28), (7, 28), (7, 182), (21, 21)], monday.replace(hour=0)
        )
    fallen = season("a", [28, 28, 182, 7, 7, 7], monday, blind=range(3))
    limits = {"per_week": {"whitefly": 100}}
    now = rows(fallen, season("new", [7], monday), **limits)["a"]
    assert (now.series.rise, now.is_at_limit, bool(now.source.troubles)) == (None, False, True)
    found = rows(week="2026-05-21", **limits)
    assert found.keys() == {"a", "card"}
    for row, sign in ((found["a"], ""), (found["card"], "≈")):
        # The last of the eight calendar weeks is the one before the chosen week.
        assert shown(row, "so far", "latest", "change") == [
            f"{sign}28",
            f"{sign}182!",
            "+154 from 28",
        ]
        assert (bool(row.series.rise), row.is_at_limit, row.source.troubles) == (True, True, [])
    for row in rows(week="2026-05-17").values():
        assert (row.series.most_recent.number, row.series.rise) == (28, None)
    for row in rows(week="2026-05-25", **limits).values():
        assert (row.series.most_recent.number, row.is_at_limit) == (7, False)
    assert shown(rows(week="last")["card"], "latest", "change") == ["≈7", "unknown"]
    fallen.revise(next(iter(fallen.catches)), None)
    assert shown(rows(fallen, week="2026-05-04")["a"], "latest", "unnamed") == ["27", "1"]


def test_a_retired_trap_is_in_the_weeks_that_it_watched(rows, database):
    rows(season("a", [70, 70], NOW))
    with changing(database, ["a"]) as locked:
        locked.traps["a"].retired = True
    assert (list(rows()), list(rows(week="last"))) == ([], ["a"])


def test_midnight_and_the_week_before_are_counted_ahead_and_a_backlog_is_owned_up_to(database):
    def read(time, week=None):
        with database.reading() as connection:
            fleet = read_fleet(
                connection, ServiceConfig(), FleetAlerts(), ahead.histories, time.timestamp(), week
            )
        ahead.note_view(fleet.weeks, False)
        latest = [row.series.latest.number for row in rows_of(fleet.sources, "whitefly")]
        return fleet.missing, fleet.behind, latest

    evening, ahead = NOW.replace(hour=23, minute=59), CountingAhead(database, 2)
    # As with a fleet that is too large for a page to count.
    ahead.histories.patience = 0
    trap = season("a", [70, 70], evening)
    trap.frame(["whitefly"] * 30, minutes=0.1)
    store(database, trap.deliveries)
    assert read(evening) == (1, 0, [])
    ahead.count_once(evening.timestamp())
    assert read(evening) == read(evening, "last") == (0, 0, [70])
    assert read(evening + timedelta(minutes=1)) == (0, 0, [90])
    trap.revise(list(trap.catches)[-31], None)
    store(database, trap.deliveries)
    assert read(evening) == (0, 1, [70])
    ahead.count_once(evening.timestamp())
    assert read(evening) == (0, 0, [69])
