import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.outages import can_give_own_names, outage_trial

TRIALS = {
    "refused for a minute": {"faults": [("refused_connections", 60)], "has_cable": False},
    "bad boots": {"faults": [("unknown_name", 30), ("lost_state", 20)], "at_boot": True},
    "silent": {"faults": [("silent_link", 40), ("silent_link", 1)]},
    "wrong password": {"faults": [("wrong_password", 25), ("frozen_broker", 30)], "at_boot": True},
}


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    """They mostly wait, so they run side by side."""
    if not can_give_own_names():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`unshare --mount` is not allowed")
    with ThreadPoolExecutor(len(TRIALS)) as threads:
        return {
            name: threads.submit(outage_trial, tmp_path_factory.mktemp("outage"), **settings)
            for name, settings in TRIALS.items()
        }


def test_trap_and_collector_get_back_by_themselves_and_lose_nothing(trials):
    for name, trial in trials.items():
        outcome = trial.result()
        assert max(max(times) for times in outcome["recoveries, s"].values()) <= 35, name
        assert outcome["collected"] == outcome["messages"], name
        assert outcome["totals"] == outcome["undisturbed totals"] != [], name
