"""Send the trap's own alerts to the URLs in its settings."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

from sqlite_utils import Database

from trapline.alerts.rules import arrivals_behind
from trapline.alerts.signs import signs_of
from trapline.alerts.status import Signs
from trapline.arrays import Pixels
from trapline.config import TrapConfig
from trapline.files import write_whole
from trapline.ledger.alerts import Alerts
from trapline.messages import conditions
from trapline.notifications.courier import Attempt, Courier
from trapline.notifications.deciding import blindness_of, is_due
from trapline.notifications.pictures import MOST_INSECTS, insects_picture, photo_picture
from trapline.notifications.targets import Target
from trapline.notifications.wording import notification_of, place_of
from trapline.store import deliveries
from trapline.store.arrivals import latest_crops
from trapline.store.past_alerts import Sql, sql_of

_IDLE_EVERY_S = 1.0
# A URL that fails for this long is an alert itself, for the page and the broker.
_FAILING_S = 3600
_SHOWN_BY_PHOTO = (conditions.CAMERA_BLIND, conditions.CARD_FULL, conditions.CARD_OLD)
# Only the trap's loop writes to the store, and it may be in a long capture when a message arrives.
# So each outcome is first saved in a file, and a power cut before it is stored repeats nothing.
_RECEIPT = "receipt-"


def prepare_queue(db: Database, state: Path, targets: list[Target]) -> None:
    """Store what the last run had no time to, and the present URLs. Call before any alert."""
    receipts = list(state.glob(f"{_RECEIPT}*"))
    with db.atomic():
        for receipt in receipts:
            with suppress(ValueError):
                target, alert_ids, outcome = json.loads(receipt.read_bytes())
                deliveries.record_outcome(
                    sql_of(db), target, alert_ids, deliveries.Outcome(*outcome)
                )
        deliveries.set_targets(sql_of(db), {one.digest: one.name for one in targets})
    for receipt in receipts:
        receipt.unlink()


class AlertSender:
    def __init__(
        self,
        config: TrapConfig,
        db: Database,
        alerts: Alerts,
        targets: list[Target],
        latest_photo: Callable[[], Pixels | None],
    ) -> None:
        self._config, self._db, self._alerts, self._latest_photo = config, db, alerts, latest_photo
        self._zone, self._has_targets = ZoneInfo(config.timezone), bool(targets)
        self._courier = Courier(targets, self._transaction, self._transaction, self._save_receipt)
        self._due_s = 0.0
        self._check_failures()

    def pump(self, is_idle: bool) -> None:
        """Word new alerts and hand them to the courier. Call between frames; it never waits."""
        if self._has_targets and (not is_idle or time.monotonic() >= self._due_s):
            self._due_s = time.monotonic() + _IDLE_EVERY_S
            self._release(is_last_chance=False)
            self._courier.pump(is_catching_up=not is_idle)
            self._check_failures()

    def drain(self, is_stopping: Callable[[], bool] = lambda: False) -> None:
        """Give every alert a try, before the trap ends by itself."""
        self._release(is_last_chance=True)
        self._courier.drain(is_stopping)

    def close(self) -> None:
        self._courier.close()

    def _release(self, is_last_chance: bool) -> None:
        with self._transaction() as sql:
            for alert in deliveries.held_alerts(sql):
                if alert.condition == conditions.NOTIFY_FAILED:
                    deliveries.withhold(sql, alert.id, "it is about the notifications themselves")
                    continue
                is_blind = alert.condition == conditions.CAMERA_BLIND and alert.cleared is None
                sight = blindness_of(alert, self._signs()) if is_blind else None
                if (sight or not is_blind) and is_due(sql, alert, is_last_chance):
                    place = place_of(self._config.trap_id, self._config.site.name)
                    words = notification_of(alert, place, self._zone, sight)
                    deliveries.release(sql, alert.id, words._replace(jpeg=self._picture(alert)))

    def _signs(self) -> Signs:
        return signs_of(self._db, self._zone, hours=self._config.camera.hours)

    def _picture(self, alert: deliveries.Held) -> bytes | None:
        if alert.condition in _SHOWN_BY_PHOTO:
            pixels = self._latest_photo()
            return None if pixels is None else photo_picture(pixels)
        # The span of an alert includes its own frame.
        end = datetime.fromtimestamp(alert.raised + 0.001, timezone.utc)
        arrivals = arrivals_behind(alert.condition, end)
        return insects_picture(latest_crops(self._db, arrivals, MOST_INSECTS)) if arrivals else None

    def _check_failures(self) -> None:
        failing = deliveries.failing_targets(sql_of(self._db), time.time() - _FAILING_S)
        detail = "; ".join(f"{name}: {cause}" for name, cause in failing)
        self._alerts.set(conditions.NOTIFY_FAILED, detail or None)

    @contextmanager
    def _transaction(self) -> Iterator[Sql]:
        with self._db.atomic():
            yield sql_of(self._db)

    def _save_receipt(self, attempt: Attempt) -> None:
        if attempt.outcome.cause is None or attempt.outcome.reached:
            with suppress(OSError):
                path = self._config.state / f"{_RECEIPT}{attempt.target}"
                write_whole(path, json.dumps(attempt).encode())
