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
from trapline.service import clock_watch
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
    assert (len(days), days[-1][1:]) == (7, [""] * 5)
    assert (undated[0], sum(int(cell or 0) for cell in undated[1:])) == ("unknown", 1)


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
