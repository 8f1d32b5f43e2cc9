"""The grower's alerts are raised once, and cleared only by evidence."""

import re
from dataclasses import replace
from datetime import date, timedelta, timezone

import pytest

from support.broker import wait_until
from support.replay import START, replay
from support.scenes import photo, scatter
from trapline import clock
from trapline.alerts.remedies import REMEDIES, TITLES
from trapline.cameras.simulated import frame_of
from trapline.ledger.alerts import Alerts
from trapline.messages import conditions
from trapline.reports.daily import daily_catches
from trapline.simulator import weather
from trapline.simulator.timelapse import Shot

WHITEFLIES, FLIES = (scatter(14, kinds=[kind]) for kind in ("whitefly", "fly"))
DAY, WEEK = "over_limit:day:whitefly", "over_limit:week:whitefly"


def alerts_at(trap, days, insects, effect=None):
    """Show a photo, and return the alerts that it sends."""
    before = len(trap.messages("alerts"))
    trap.take(Shot(START + timedelta(days), photo(insects, effect), 0, [], []))
    return {one["condition"]: one["state"] for one in trap.messages("alerts")[before:]}


def test_limits_count_arrivals_and_a_blind_camera_clears_none(tmp_path, model):
    settings = {"per_day": {"whitefly": 4}, "per_week": {"whitefly": 6}, "blind_frames": 2}
    with replay(tmp_path, model, alerts=settings) as trap:
        assert alerts_at(trap, 0, WHITEFLIES[:6]) == {}
        assert alerts_at(trap, 0.1, WHITEFLIES[:9]) == {}
        assert alerts_at(trap, 0.5, WHITEFLIES[:9]) == {}
        assert alerts_at(trap, 0.9, WHITEFLIES[:10]) == {DAY: "raised"}
        trap.restart()
        # Three in the last 24 hours are not well under four.
        assert alerts_at(trap, 1.5, WHITEFLIES[:12]) == {WEEK: "raised"}
        detail = "SELECT detail FROM alerts WHERE condition = ?"
        assert trap.db.execute(detail, [DAY]).fetchone()[0].startswith("3 new whitefly")
        assert alerts_at(trap, 4, WHITEFLIES[:12], weather.dark) == {}
        assert alerts_at(trap, 4.1, WHITEFLIES[:12], weather.dark) == {"camera_blind": "raised"}
        assert alerts_at(trap, 5, WHITEFLIES[:12]) == {"camera_blind": "cleared", DAY: "cleared"}
        assert alerts_at(trap, 8, WHITEFLIES[:12]) == {WEEK: "cleared"}

        # The page's days are the report's, gaps and all.
        days = daily_catches(trap.db, date(2026, 6, 1), date(2026, 6, 9), timezone.utc)
        assert [day[:4] for day in days] == [day.catch[:4] for day in trap.cards()[0].days]
        numbers = [day.counts and day.counts["whitefly"] for day in days]
        # The sixth day was seen once, earlier than the photo before it, and then not for days.
        assert numbers == [4, 2, None, None, None, None, None, None, 0]


@pytest.mark.parametrize("insects", [WHITEFLIES, FLIES], ids=["limits", "strangers"])
def test_what_landed_in_a_blind_spell_is_held_against_all_of_its_time(tmp_path, model, insects):
    settings = {"per_day": {"whitefly": 3}, "per_week": {"whitefly": 7}, "unfamiliar_per_day": 3}
    with replay(tmp_path, model, alerts=settings) as trap:
        alerts_at(trap, 0, insects[:4])
        assert alerts_at(trap, 14, insects[:11]) == {}
        # The quiet fortnight does not hide what is then seen to land.
        expected = DAY if insects is WHITEFLIES else "unfamiliar_surge"
        assert alerts_at(trap, 14.1, insects) == {expected: "raised"}
        assert re.match(r"\d [a-z ]+ in 24 hours", trap.messages("alerts")[-1]["detail"])


def test_a_blind_spell_whose_mean_is_over_the_limit_is_told_as_that(tmp_path, model):
    with replay(tmp_path, model, alerts={"per_week": {"whitefly": 3}}) as trap:
        alerts_at(trap, 0, WHITEFLIES[:4])
        assert alerts_at(trap, 14, WHITEFLIES[:10]) == {WEEK: "raised"}
        assert trap.messages("alerts")[-1]["detail"] == (
            "6 new whitefly in 14 days, which is about 3 in 7 days; your limit is 3"
        )


def test_a_surge_is_judged_against_the_days_before(tmp_path, model):
    with replay(tmp_path, model, alerts={"unfamiliar_per_day": 3}) as trap:
        assert alerts_at(trap, 0, FLIES[:4]) == {}
        assert alerts_at(trap, 0.1, FLIES[:7]) == {"unfamiliar_surge": "raised"}
        assert alerts_at(trap, 1.2, FLIES[:10]) == {"unfamiliar_surge": "cleared"}


def test_an_old_card_is_reported_until_it_is_changed(tmp_path, model):
    with replay(tmp_path, model, warn_days=10) as trap:
        assert alerts_at(trap, 0, FLIES[:4]) == alerts_at(trap, 9.9, FLIES[:4]) == {}
        assert alerts_at(trap, 10, FLIES[:4]) == {"card_old": "raised"}
        trap.ledger.declare_card()
        assert trap.messages("alerts")[-1]["state"] == "cleared"


@pytest.mark.parametrize("is_dated", [True, False])
def test_an_alert_has_the_time_and_the_trust_of_its_frame(tmp_path, model, is_dated):
    with replay(tmp_path, model, alerts={"unfamiliar_per_day": 3}) as trap:
        alerts_at(trap, 0, FLIES[:4])
        shot = Shot(START + timedelta(hours=2), photo(FLIES[:7]), 0, [], [])
        frame = replace(frame_of(shot), is_dated=is_dated)
        trap.ledger.record(frame, "digest", shot.pixels)
        trap.ledger.skip(frame, "truncated", for_good=True)
        began = clock.rfc3339(clock.now())
        Alerts(trap.db, trap.outbox).set(conditions.DISK_LOW, "full")
        *of_frames, of_the_trap = trap.messages("alerts")
    assert [(one["condition"], one["time"], one["clock_trusted"]) for one in of_frames] == [
        (condition, "2026-06-01T02:00:00.000Z", is_dated)
        for condition in ("unfamiliar_surge", "photo_skipped")
    ]
    assert of_the_trap["time"] >= began and of_the_trap["clock_trusted"]


def test_a_cards_age_counts_from_when_the_clock_was_set_and_through_an_outage(tmp_path, model):
    with replay(tmp_path, model) as trap:
        assert alerts_at(trap, -600, FLIES[:4]) == {}
        assert alerts_at(trap, 0, FLIES[:4], weather.dark) == alerts_at(trap, 1, FLIES[:5]) == {}
        assert [day.clock_trusted for day in trap.cards()[0].days] == [False, True, True]
        assert alerts_at(trap, 60, FLIES[:6]) == {"card_old": "raised"}
        assert len(trap.cards()[0].days) == 62


def test_a_card_stays_old_when_a_live_cameras_clock_is_set_back(tmp_path, model):
    with replay(tmp_path, model, warn_days=10) as trap:
        for days in (0, 11, 8):
            shot = Shot(
                START + timedelta(days), photo(FLIES[: 4 + days // 4 + days % 2]), 0, [], []
            )
            trap.ledger.record(replace(frame_of(shot), version=None), str(days), shot.pixels)
        told = [(one["condition"], one["state"]) for one in trap.messages("alerts")]
    assert told == [("card_old", "raised")]


def test_a_correction_moves_an_alert_and_a_misspelt_limit_is_reported(start_site, tmp_path):
    def raised():
        return [name for (name,) in site.rows("SELECT condition FROM alerts ORDER BY 1")]

    site = start_site(alerts={"per_day": {"whitefly": 4, "whitefy": 1}})
    for number in (4, 8):
        site.show(photo(FLIES[:number]))
    assert raised() == ["limit_unknown"]
    flies = site.catches(None)
    site.name(flies, "whitefly")
    site.show(photo(FLIES[:8], weather.dark))
    assert raised() == ["limit_unknown", DAY]
    assert "4 new whitefly in 24 hours; your limit is 4" in site.client.get("/").text
    site.name(flies[-1:], "debris")
    wait_until(lambda: raised() == ["limit_unknown"])


def test_a_limit_that_is_taken_out_of_the_config_is_cleared(tmp_path, model):
    with replay(tmp_path, model, alerts={"per_day": {"whitefly": 1}}) as trap:
        alerts_at(trap, 0, WHITEFLIES[:4])
        assert alerts_at(trap, 0.1, WHITEFLIES[:5]) == {DAY: "raised"}
    with replay(tmp_path, model) as trap:
        assert trap.messages("alerts")[-1]["state"] == "cleared"


def test_the_page_can_explain_every_alert():
    raised = {text for name, text in vars(conditions).items() if name.isupper()}
    assert raised == REMEDIES.keys() == TITLES.keys()
