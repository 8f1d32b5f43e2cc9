"""The status rule, on stores that hold a trap's frames as it would have written them."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from trapline import clock
from trapline.alerts.signs import signs_of
from trapline.alerts.status import status_of
from trapline.config import Hours
from trapline.store.database import open_store
from trapline.store.frames import add_frame
from trapline.store.notices import put_alert

ZONE = ZoneInfo("America/Lima")
MIDNIGHT = datetime(2026, 6, 1, tzinfo=ZONE)
SIZED = {"clock_trusted": True, "width": 1, "height": 1}


def at(hour):
    return MIDNIGHT + timedelta(hours=hour)


def lamp(start, end):
    return [(half / 2, "ok") for half in range(2 * start, 2 * end)]


def dark(start, end):
    return [(hour, "dark") for hour, _ in lamp(start, end)]


def by_day(start, end):
    return [frame for frame in lamp(start, end) if 6 <= frame[0] % 24 < 20]


def no_lamp(start, end):
    return sorted((dict(dark(start, end)) | dict(by_day(start, end))).items())


# Frames as hours and qualities, the hour of asking, a live camera's interval, and the status.
CASES = {
    "just photographed": (lamp(0, 30), 30, 1800, "working"),
    "a folder that has stopped": (lamp(0, 30), 35, None, "blind"),
    "a new folder, 29 hours on": (lamp(17, 19), 48, None, "blind"),
    "a new folder's first night": (by_day(0, 24), 28, None, "resting"),
    "a folder that is off at night": (by_day(0, 48), 53, None, "resting"),
    "and did not wake": (by_day(0, 48), 57, None, "blind"),
    "a camera that is off at night": (by_day(0, 48), 53, 1800, "resting"),
    "one photo a day": ([(12, "ok"), (36, "ok"), (60, "ok")], 85, None, "working"),
    "and one missed": ([(12, "ok"), (36, "ok"), (60, "ok")], 91, None, "blind"),
    "one photo a week": ([(12, "ok")], 170, 168 * 3600, "working"),
    "the first night": (no_lamp(12, 30), 30, 1800, "resting"),
    "an ordinary night": (no_lamp(12, 75), 75, 1800, "resting"),
    "a dull dusk": (no_lamp(12, 66) + dark(66, 70), 70, 1800, "resting"),
    "dark by day": (no_lamp(8, 11) + dark(11, 13), 13, 1800, "blind"),
    "and on into the night": (no_lamp(8, 11) + dark(11, 23), 23, 1800, "blind"),
    "no dawn": (no_lamp(12, 48) + dark(48, 57), 57, 1800, "blind"),
    "a lamp that fails at night": (lamp(0, 46) + dark(46, 48), 48, 1800, "blind"),
    "never lit": (dark(22, 24), 24, 1800, "blind"),
    "fog": ([*lamp(0, 3), (3, "fogged")], 3, 1800, "blurred"),
    "no photo": ([], 0, 1800, "blind"),
}


@pytest.mark.parametrize(("frames", "hour", "interval_s", "kind"), CASES.values(), ids=CASES)
def test_a_trap_s_status(tmp_path, frames, hour, interval_s, kind):
    assert kind_of(tmp_path, frames, hour, interval_s) == kind


@pytest.mark.parametrize(("hour", "kind"), [(47, "resting"), (56.1, "resting"), (56.5, "blind")])
def test_hours_that_have_just_been_narrowed_are_no_fault(tmp_path, hour, kind):
    assert kind_of(tmp_path, lamp(0, 42), hour, 1800, Hours(8 * 60, 18 * 60)) == kind


def kind_of(tmp_path, frames, hour, interval_s, hours=None):
    with open_store(tmp_path) as db, db.atomic():
        db.execute("INSERT INTO models VALUES ('model', '[]')")
        unusable, raised = 0, None
        for taken, quality in frames:
            time, unusable = clock.rfc3339(at(taken)), (unusable + 1) * (quality != "ok")
            fields = dict.fromkeys(("name", "digest", "time"), time)
            add_frame(db, model_id="model", quality=quality, **fields, **SIZED)
            raised = time if unusable == 3 else raised if unusable > 3 else None
        if unusable >= 3:
            put_alert(db, "camera_blind", raised, "dark")
        return status_of(signs_of(db, ZONE, interval_s, hours=hours), at(hour).timestamp()).kind
