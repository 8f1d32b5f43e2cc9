from types import SimpleNamespace

import pytest

from trapline.service import pace


def test_the_loop_rests_only_while_nothing_happens(monkeypatch):
    clock = SimpleNamespace(now_s=100.0, monotonic=lambda: clock.now_s)
    clock.sleep = lambda seconds: setattr(clock, "now_s", clock.now_s + seconds)
    monkeypatch.setattr(pace, "time", clock)
    loop = pace.Pace()

    def rest_s(changes, called_after_s=9):
        began_s = clock.now_s
        loop.rest(changes, lambda: clock.now_s >= began_s + called_after_s)
        return clock.now_s - began_s

    assert rest_s(changes=1) == 0
    clock.sleep(10)
    assert rest_s(changes=1) == pytest.approx(1, abs=0.11)
    assert rest_s(changes=1, called_after_s=0.25) == pytest.approx(0.3)
    assert rest_s(changes=2) == 0
