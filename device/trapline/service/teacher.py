"""Describe crops and learn from people's names beside the trap's loop, so that no frame waits."""

import logging
import sqlite3
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

from sqlite_utils import Database

from trapline.arrays import Floats
from trapline.backoff import Backoff
from trapline.ledger.alerts import Alerts
from trapline.ledger.ledger import Ledger
from trapline.ledger.taught_names import describe_catches
from trapline.messages.conditions import TEACHING_FAILED
from trapline.review.material import gather
from trapline.review.teaching import is_learning
from trapline.store import examples, features
from trapline.store.bundled import save_bundled_features
from trapline.store.database import read_store
from trapline.vision.teaching.lessons import Lessons

log = logging.getLogger(__name__)

# Few enough that a person's names never wait long behind them.
_CROPS_AT_ONCE = 256
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 10.0, 3600.0


class _Outcome(NamedTuple):
    """What one job made, and the state of the store that it was made from."""

    stamp: str
    epoch: int
    last_crop: int
    of_catches: dict[str, Floats]
    of_bundled: dict[str, Floats]
    # None if it only described crops.
    lessons: Lessons | None


class Teacher:
    """Only `poll` writes to the store. Its one worker reads a view of its own."""

    def __init__(self, state: Path, db: Database, ledger: Ledger, alerts: Alerts) -> None:
        self._state, self._db, self._ledger, self._alerts = state, db, ledger, alerts
        self._worker = ThreadPoolExecutor(1, "teacher")
        self._job: Future[_Outcome] | None = None
        self._retry, self._has_failed = Backoff(_FIRST_PAUSE_S, _LONGEST_PAUSE_S), False
        # The newest crop at the time when none was left to describe.
        self._described_to = 0

    @property
    def is_behind(self) -> bool:
        """Whether there is something to learn, and reason to think that it can be."""
        return not self._has_failed and is_learning(self._db)

    def poll(self) -> bool:
        """Take up a finished job or start the next, and return whether there are new lessons."""
        if self._job is None:
            self._start_if_due()
        if self._job is None or not self._job.done():
            return False
        job, self._job = self._job, None
        try:
            with self._db.atomic():
                self._alerts.set(TEACHING_FAILED, None)
                has_learned = self._take_up(job.result())
        except sqlite3.Error:
            raise
        except Exception as error:
            # Counting goes on. Stopping would not help, since a restart meets the same examples.
            log.exception("learning failed")
            self._has_failed = True
            self._retry.note_try()
            self._alerts.set(TEACHING_FAILED, f"{error}; what was learned before stays in use")
            return False
        self._has_failed = False
        self._retry.reset()
        return has_learned

    def close(self) -> None:
        """Wait for the job in hand, which has the store open."""
        wait([self._job] if self._job else [])

    def _start_if_due(self) -> None:
        if self._has_failed and not self._retry.is_due():
            return
        if is_learning(self._db) or features.last_crop(self._db) != self._described_to:
            self._job = self._worker.submit(_work, self._state)

    def _take_up(self, outcome: _Outcome) -> bool:
        db, lessons = self._db, outcome.lessons
        features.save_features(db, outcome.of_catches, outcome.last_crop)
        vectors = {key: features.as_bytes(row) for key, row in outcome.of_bundled.items()}
        save_bundled_features(db, vectors)
        if lessons is None and len(outcome.of_catches) < _CROPS_AT_ONCE:
            self._described_to = outcome.last_crop
        # Lessons that lack the last few names are of use. Those under old labels are not.
        if lessons is None or outcome.epoch != examples.epoch(db):
            return False
        examples.save_learned(db, outcome.stamp, lessons.to_bytes())
        self._ledger.adopt(lessons)
        return True


def _work(state: Path) -> _Outcome:
    with read_store(state) as db:
        source = examples.teaching_stamp(db), examples.epoch(db), features.last_crop(db)
        if not is_learning(db):
            described = describe_catches(db, features.undescribed(db, _CROPS_AT_ONCE))
            return _Outcome(*source, described, {}, None)
        material = gather(db)
    return _Outcome(*source, material.of_catches, material.of_bundled, material.learn())
