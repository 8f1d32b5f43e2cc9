"""What is unknown, old or partial never reads as zero, as this week's or as fine."""

import random
import re
from datetime import timedelta

import pytest

from support.seasons import DAY, NOW, plain_card, season, shown
from support.simulated_trap import LABELS, SimulatedTrap
from support.stored import records, store
from trapline_fleet.views.weeks.arranging import ranked
from trapline_fleet.views.weeks.rows import Group
from trapline_fleet.web.cells import in_words, mean_cells
from trapline_fleet.web.report import weekly_report

MONDAY = NOW - timedelta(3)


def text_of(report):
    body = report.html.partition("<body>")[2]
    return " ".join(re.sub("<[^>]*>", " ", body).split())


def site_of(found):
    return Group("site", list(found.values()))


def watching(name, days, labels=LABELS, daily=(), every=1, now=NOW):
    """A trap that has taken a photo each noon, or each few, up to now."""
    trap = SimulatedTrap(name, now - timedelta(days), labels=labels)
    trap.open_card()
    for _ in range(days // every):
        trap.frame(list(daily) * every, minutes=every * DAY)
    trap.health()
    return trap


@pytest.mark.parametrize(
    ("blind", "cells"),
    [
        ((0, 1), ["≥60 in 6 d", "unknown"]),
        ((8,), ["80 in 8 d", "unknown"]),
        # Seven days' catch, but five of them are of the week before.
        ((*range(6), *range(8, 13)), ["≥70 in 7 d", "unknown"]),
    ],
)
def test_a_week_is_whole_only_if_its_own_seven_days_were_watched(rows, blind, cells):
    row = rows(season("a", [70, 70, 70], NOW, blind=blind))["a"]
    assert shown(row, "latest", "change") == cells


def test_a_day_without_a_card_is_missing_from_its_week(rows, database):
    trap = watching("a", 18, now=NOW - timedelta(4))
    trap.time += timedelta(1)
    trap.open_card()
    for _ in range(3):
        trap.frame(minutes=DAY)
    with database.writing() as connection:
        plain_card(connection, "card", [(6, 60)], NOW)
    found = rows(trap)
    assert [shown(found[name], "latest") for name in ("a", "card")] == [
        ["? in 6 d"],
        ["≥60 in 6 d to 18 Jun"],
    ]


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_days_under_a_wrong_clock_are_missing_from_their_week(rows, is_shuffled):
    trap = watching("a", 14, now=NOW - timedelta(5))
    for is_trusted in (False, False, False, True, True):
        trap.clock_trusted = is_trusted
        trap.frame([] if is_trusted else ["whitefly"] * 100, minutes=DAY)
    if is_shuffled:
        random.Random(0).shuffle(trap.deliveries)
    assert shown(rows(trap)["a"], "2 ago", "latest", "change") == ["0", "? gaps", "unknown"]


def test_a_clock_that_was_wrong_for_minutes_spoils_no_week(rows):
    trap = watching("a", 14, now=NOW - timedelta(1))
    for is_trusted in (False, True):
        trap.clock_trusted = is_trusted
        trap.frame()
    assert shown(rows(trap)["a"], "latest") == ["0"]


def test_a_plain_cards_reading_has_its_date_and_is_the_latest_for_a_week(rows, fleet, database):
    with database.writing() as connection:
        for name, days_ago in (("fresh", 1), ("friday", 6), ("old", 12)):
            plain_card(connection, name, [(7, 7), (7, 700)], NOW - timedelta(days_ago))
    found = rows(per_week={"whitefly": 100})
    assert {
        name: (*shown(row, "latest"), row.is_at_limit, bool(row.series.rise), row.source.troubles)
        for name, row in found.items()
    } == {
        "fresh": ("≈700! to 17 Jun", True, True, []),
        "friday": ("≈700! to 12 Jun", True, True, []),
        "old": ("no data", False, False, ["unread"]),
    }
    assert in_words(found["friday"].series.latest) == "700 in the week to 12 Jun"
    assert "watched throughout: 1 of 3" in text_of(weekly_report(fleet()))
    assert not rows(week="last")["old"].series.rise


def test_what_landed_before_this_week_is_not_called_this_weeks(rows):
    row = rows(season("a", [70, 70, 70], NOW, blind=range(1, 17)))["a"]
    assert in_words(row.series.most_recent) == "160 in 17 d"


@pytest.mark.parametrize(("silent_days", "is_rising"), [(1, True), (2, False), (6, False)])
def test_a_rise_ends_when_its_trap_stops_counting(rows, database, silent_days, is_rising):
    row = rows(season("a", [28, 28, 182], NOW - timedelta(silent_days)))["a"]
    needs = [one["need"] for one in records(database, "service", now=NOW.timestamp())]
    assert (bool(row.series.rise), "rising" in needs) == (is_rising, is_rising)


def test_a_rise_ends_when_the_model_forgets_the_species(rows):
    trap = season("a", [28, 28, 182], NOW - timedelta(3))
    trap.labels = ("macrolophus",)
    for _ in range(3):
        trap.frame(minutes=DAY)
    assert not rows(trap)["a"].series.rise


def test_a_species_that_a_model_cannot_recognise_is_not_counted(rows):
    forgot = watching("forgot", 14, ("thrips",), now=NOW - timedelta(14))
    forgot.labels = LABELS
    for _ in range(7):
        forgot.frame(minutes=2 * DAY)
    found = rows(
        watching("knows", 28, ("thrips",), ["thrips"] * 10),
        watching("never", 28),
        forgot,
        subject="thrips",
    )
    for name in ("never", "forgot"):
        assert shown(found[name], "1 ago", "so far", "latest") == ["not counted"] * 3
    assert shown(site_of(found), "so far", "latest") == ["40 1 of 3", "70 1 of 3"]
    del found["knows"]
    assert shown(site_of(found), "so far", "latest") == ["not counted"] * 2


@pytest.mark.parametrize("every", [1, 7])
def test_an_insect_that_a_person_named_does_not_make_its_species_counted(rows, every):
    trap = watching("a", 21, daily=[None], every=every, now=NOW - timedelta(1))
    trap.revise(list(trap.catches)[-1], "thrips")
    row = rows(trap, subject="thrips")["a"]
    assert shown(row, "1 ago", "latest", "change") == ["not counted", "≥1", "unknown"]


def test_a_sites_shaded_weeks_and_its_change_are_of_the_same_traps(rows):
    found = rows(
        season("calm", [14, 14, 14], MONDAY),
        season("hot", [700, 700, 700], MONDAY, blind=range(8)),
        now=MONDAY,
    )
    *_, before, last, _, _, _, _ = mean_cells(site_of(found), [10])
    assert (before, last) == (("357", "", "shade1"), ("14", "1 of 2", "part"))
    del found["hot"]
    found["new"] = rows(season("new", [700], MONDAY), now=MONDAY)["new"]
    assert shown(site_of(found), "latest", "change") == ["357", "same 1 of 2"]


def test_a_trap_that_caught_many_in_part_of_a_week_still_raises_its_sites_mean(rows):
    found = rows(season("calm", [14, 14], NOW), season("hot", [700, 700], NOW, blind=range(2)))
    assert shown(site_of(found), "latest") == ["≥307"]


def test_a_sites_mean_is_of_the_same_days(rows, database):
    with database.writing() as connection:
        for name, days_ago in (("a", 6), ("b", 5)):
            plain_card(connection, name, [(7, 700), (7, 350)], NOW - timedelta(days_ago))
    site = site_of(rows(season("camera", [14, 7], NOW)))
    assert shown(site, "latest", "change") == ["≈350 2 of 3 to 13 Jun", "−350 from 700"]  # noqa: RUF001


def test_a_card_that_was_read_today_has_its_date_and_so_has_its_sites_mean(rows, database):
    with database.writing() as connection:
        plain_card(connection, "card", [(7, 154), (7, 14)], MONDAY)
    found = rows(season("camera", [28, 28, 28], MONDAY), now=MONDAY)
    assert shown(found["card"], "1 ago", "latest") == ["≈24", "≈14 to 15 Jun"]
    assert shown(site_of(found), "1 ago", "latest") == ["≈26", "≈21 some to 15 Jun"]
    assert in_words(site_of(found).latest) == "about 21, some to 15 Jun"


def test_a_trap_with_no_whole_week_leaves_its_sites_means_shaded(rows):
    found = rows(
        season("calm", [14, 14, 14], MONDAY),
        season("dark", [7, 7], MONDAY, blind=range(15)),
        now=MONDAY,
    )
    *_, before, last, _, _, _, _ = mean_cells(site_of(found), [10])
    assert before == last == ("14", "1 of 2", "shade1")


def test_a_blind_trap_is_not_the_furthest_from_its_limit(rows):
    traps = season("blind", [7, 7], NOW, blind=range(14)), season("calm", [7, 7], NOW)
    found = rows(*traps, per_week={"whitefly": 100})
    assert ranked(found.values(), "limit", reverse=True)[0].source.name == "calm"


def test_every_report_names_the_traps_that_counted_nothing_before_any_figure(fleet, database):
    for trap, days_ago in (("calm", 0), ("since-tuesday", 2), ("halfway", 7), ("long-dead", 90)):
        then = NOW - timedelta(days_ago)
        store(database, season(trap, [0, 0, 0], then).deliveries, then.timestamp())

    def opening(week):
        return text_of(weekly_report(fleet(week=week))).partition("Every species")[0]

    assert all(f"{name} silent" in opening(None) for name in ("halfway", "long-dead"))
    last = opening("last")
    assert "watched throughout: 2 of 4" in last
    assert "halfway unwatched it saw only a part of that week" in last
    assert "long-dead unwatched nothing is known of that week" in last
    assert "were not counting: halfway, long-dead, since-tuesday." in last


def test_a_report_says_which_limits_cannot_be_watched(fleet, database):
    for trap in (watching("a", 14, ("whitefly",), ["whitefly"]), watching("b", 14, ("aphid",))):
        store(database, trap.deliveries, NOW.timestamp())
    text = text_of(weekly_report(fleet(per_week={"thrips": 5, "whitefly": 50})))
    assert "No trap here has counted thrips" in text
    assert "cannot recognise it: 1 of 2" in text
