from datetime import datetime, timedelta, timezone

import pytest

from support.simulated_trap import SimulatedTrap
from support.stored import records, store

START = datetime(2026, 6, 1, 12, tzinfo=timezone.utc)
DAY = 24 * 60


@pytest.fixture
def one():
    trap = SimulatedTrap("a", START)
    trap.status("online")
    trap.open_card()
    return trap


@pytest.fixture
def needs(database, one):
    def of(hours_later=0):
        store(database, one.deliveries, one.time.timestamp())
        one.deliveries.clear()
        now = one.time.timestamp() + 3600 * hours_later
        return {row["need"]: row["detail"] for row in records(database, "service", now=now)}

    return of


def test_silence(one, needs):
    assert list(needs(0.9)) == ["none"]
    assert "3 h ago" in needs(3)["silent"]
    one.status("offline")
    assert "offline" in needs()["silent"]
    one.health(state="failed", cause="the disk is full")
    assert "the disk is full" in needs()["silent"]


def test_what_a_broker_has_retained_is_no_sign_of_life(one, needs):
    one.health()
    one.deliveries = [each._replace(is_retained=True) for each in one.deliveries]
    one.time += timedelta(days=5)
    assert "5 days ago" in needs()["silent"]


def test_history_that_is_sent_again_is_no_sign_of_life(one, needs):
    history = one.deliveries[1:]
    needs()
    one.time += timedelta(days=5)
    one.deliveries += history
    assert "5 days ago" in needs()["silent"]


def test_an_alert_has_its_present_figures(one, needs):
    one.alert("card_old", "28 days")
    one.health(alerts=["card_old"], alert_details={"card_old": "40 days"})
    assert needs()["alert"] == "40 days"


def test_a_camera_that_cannot_see_is_listed_but_night_is_not(one, needs):
    one.frame(quality="blurred")
    assert "clean the lens" in needs()["blurred"]
    one.frame()
    one.frame(quality="dark", minutes=8 * 60)
    one.alert("camera_blind", "nothing could be counted")
    assert list(needs()) == ["none"]
    one.frame(quality="dark", minutes=14 * 60)
    assert "dark" in needs()["blind"]
    one.frame()
    one.time += timedelta(days=2)
    one.health()
    assert "2 days ago" in needs()["blind"]
    one.frame()
    one.health(camera="lost")
    assert "no picture" in needs()["blind"]


def test_a_camera_that_is_dark_by_day_is_listed_once_it_has_raised_its_alert(one, needs):
    for _ in range(3):
        one.frame(quality="dark")
    assert list(needs()) == ["none"]
    one.alert("camera_blind", "nothing could be counted")
    assert "check the lamp" in needs()["blind"]
    # Nightfall does not mend it.
    one.frame(quality="dark", minutes=10 * 60)
    assert list(needs()) == ["blind"]


def test_alerts_follow_seq_and_health(one, needs):
    one.health(alerts=[])
    one.alert("card_full", "24% of the card is covered")
    assert needs() == {"full": "24% of the card is covered"}
    one.alert("card_full", None)
    one.alert("disk_low", "9 MB")
    one.alert("disk_low", None)
    one.deliveries.reverse()
    assert list(needs()) == ["none"]
    one.alert("card_old", "lost on the way")
    one.deliveries.clear()
    one.health(alerts=["card_old"])
    assert needs() == {"alert": "card old", "incomplete": needs()["incomplete"]}


@pytest.mark.parametrize(
    ("label", "detail"),
    [
        ("whitefly", "whitefly: 12.0 a day, from 2.0"),
        (None, "insects not named: 12.0 a day, from 2.0"),
        ("macrolophus", None),
    ],
)
def test_pests_and_strangers_rise_but_beneficials_need_nobody(one, needs, label, detail):
    for number in [2] * 7 + [12] * 3:
        one.frame([label] * number, minutes=DAY)
    one.health()
    assert needs().get("rising") == detail


def test_what_landed_during_an_outage_is_no_surge(one, needs):
    for _ in range(4):
        one.frame(["whitefly"] * 10, minutes=DAY)
    one.frame(["whitefly"] * 60, minutes=6 * DAY)
    assert list(needs()) == ["none"]
