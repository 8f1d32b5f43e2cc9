"""What a trap shows after its own clock, wrong but plausible, has been put right."""

import csv
from dataclasses import replace
from datetime import timedelta

import pytest

from support.scenes import photo, scatter
from trapline import clock
from trapline.cameras import Camera, Frame
from trapline.config import TrapConfig
from trapline.reports.report import build_report
from trapline.service import boots, clock_watch
from trapline.service.startup import open_trap
from trapline.store.cards import current_card
from trapline.store.catches import catch_marks
from trapline.store.database import read_store

INSECTS = scatter(8)


class OneShot(Camera):
    def __init__(self, number, **fields):
        self._name, self._pixels, self._fields = str(number), photo(INSECTS[:number]), fields

    def poll(self):
        frame = Frame(self._name, clock.now(), None, lambda: self._name, lambda: self._pixels)
        return [replace(frame, **self._fields)]


@pytest.mark.parametrize("error_days", [-40, 40])
def test_days_before_the_clock_was_set_are_untrusted(tmp_path, monkeypatch, error_days):
    real_now = clock.now
    monkeypatch.setattr(clock_watch, "is_synchronised", lambda: True)
    monkeypatch.setattr(clock, "now", lambda: real_now() + timedelta(days=error_days))
    with open_trap(TrapConfig(state=tmp_path)) as trap:
        trap.run(OneShot(5), until_done=True)
        monkeypatch.setattr(clock, "now", real_now)
        trap.run(OneShot(6), until_done=True)
        assert list(trap.alerts.details()) == []
    with read_store(tmp_path) as db:
        (card,) = build_report(db).cards
    assert sorted(day.clock_trusted for day in card.days) == [False, True]


@pytest.fixture
def board(tmp_path, monkeypatch):
    """The kernel's files of a board with no network, which has been running for a while."""
    (kernel := tmp_path / "kernel/rtc0").mkdir(parents=True)
    (boot_id := kernel / "boot_id").write_text("first")
    for name, path in (
        ("_BOARD", kernel),
        ("_BOOT_ID", boot_id),
        ("_HARDWARE_CLOCKS", kernel.parent),
    ):
        monkeypatch.setattr(boots, name, path)
    monkeypatch.setattr(clock_watch, "is_synchronised", lambda: False)
    monkeypatch.setattr(clock_watch, "_NETWORK_WAIT_S", 0)
    return kernel


def test_after_a_power_cut_a_boards_clock_is_untrusted_until_it_is_set(
    tmp_path, monkeypatch, board
):
    config, real_now = TrapConfig(state=tmp_path / "state"), clock.now

    def is_trusted(trap, insects):
        trap.run(OneShot(insects), until_done=True)
        assert trap.outbox.clock_trusted == ("clock_wrong" not in trap.alerts.details())
        return trap.outbox.clock_trusted

    with open_trap(config) as trap:
        assert is_trusted(trap, 4)
    (board / "boot_id").write_text("second")
    with open_trap(config) as trap:
        assert not is_trusted(trap, 5)
    with open_trap(config) as trap:
        assert not is_trusted(trap, 6)
        monkeypatch.setattr(clock, "now", lambda: real_now() + timedelta(seconds=90))
        assert is_trusted(trap, 7)
    assert clock_watch.ClockWatch(None, config.state).fault() is None


@pytest.mark.parametrize("keeper", ["a battery", "the network", "a flat battery"])
def test_a_battery_or_the_network_keeps_the_time_over_a_power_cut(
    tmp_path, monkeypatch, board, keeper
):
    assert clock_watch.ClockWatch(None, tmp_path).fault() is None
    (board / "boot_id").write_text("second")
    kept_s = int(clock.now().timestamp()) if keeper == "a battery" else 20
    (board / "since_epoch").write_text(f"{kept_s}\n")
    if keeper == "the network":
        answers = iter([False, False])
        monkeypatch.setattr(clock_watch, "is_synchronised", lambda: next(answers, True))
        monkeypatch.setattr(clock_watch, "_NETWORK_WAIT_S", float("inf"))
        monkeypatch.setattr(clock_watch.time, "sleep", lambda _: None)
    assert bool(clock_watch.ClockWatch(None, tmp_path).fault()) == (keeper == "a flat battery")


@pytest.mark.parametrize("error_days", [200, 600])
def test_the_trend_has_no_empty_months_and_keeps_undated_catches_apart(
    tmp_path, start_site, error_days
):
    with open_trap(TrapConfig(state=tmp_path / "state")) as trap:
        trap.run(OneShot(5, time=clock.now() - timedelta(days=error_days)), until_done=True)
        trap.run(OneShot(6, time=clock.now() - timedelta(days=2)), until_done=True)
        trap.run(OneShot(7, is_dated=False), until_done=True)
    text = start_site().client.get("/trend/days.csv?days=366").text
    *days, undated = csv.reader(text.splitlines()[1:])
    assert (len(days), days[-1][1:-2]) == (7, [""] * 5)
    assert (undated[0], sum(int(cell or 0) for cell in undated[1:-2])) == ("unknown", 1)


def test_alerts_and_pages_pass_no_unknown_time_off_as_known(tmp_path, start_site):
    settings = {"alerts": {"per_day": {"whitefly": 1}}}
    with open_trap(TrapConfig(state=tmp_path / "state", **settings)) as trap:
        for insects in (4, 7):
            trap.run(OneShot(insects, is_dated=False), until_done=True)
        assert "times are not known" in trap.alerts.details()["over_limit:day:whitefly"]
    client = start_site(**settings).client
    now, card = client.get("/").text, client.get("/card").text
    assert "Last photo <b>an unknown time" in now
    assert "hung since <b>an unknown time" in card
    with read_store(tmp_path / "state") as db:
        marks = catch_marks(db, current_card(db).id, since="")
    assert [is_new for *_, is_new in marks] == [False] * 7
