"""The long versions of the trials that the tests run.

python tests/benchmarks/endurance.py kills|outages|backlog|season
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1]))

from support.broker import Broker
from support.outages import outage_trial, random_faults
from support.trials import backlog_trial, kill_trial, season_trial


def kills(folder, broker):
    outcome = kill_trial(folder, broker, kills=200, seed=1)
    stored, heard = outcome.pop("stored catches"), outcome.pop("heard catches")
    same = outcome.pop("totals") == outcome.pop("undisturbed totals")
    return {
        **outcome,
        "totals as undisturbed": same,
        "new catches": len(stored),
        "each heard once": stored == heard,
    }


def outages(folder, _broker):
    outcome = outage_trial(folder, random_faults(100, seed=1), seed=1)
    same = outcome.pop("totals") == outcome.pop("undisturbed totals")
    recoveries = {
        fault: f"{len(times)} times, back in {median(times):.1f} s, at worst {max(times)}"
        for fault, times in outcome.pop("recoveries, s").items()
    }
    return {**outcome, "totals as undisturbed": same, **recoveries}


def backlog(folder, broker):
    return backlog_trial(folder, broker, days=30)


def season(folder, _broker):
    return season_trial(folder / "state", frames=10_000, max_mb=40)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        server = Broker(Path(scratch))
        try:
            print(globals()[sys.argv[1]](Path(scratch), server))
        finally:
            server.stop()
