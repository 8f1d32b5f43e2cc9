"""A whole run reports each photo on its day, or says that its time cannot be trusted."""

import json
import shutil
from datetime import datetime, timedelta

import cv2
import pytest
from PIL import Image

from support.dated_photos import COPIED, PLAIN, TIMES, ZONE, copied, fallen_back, names, write
from support.scenes import photo, scatter
from trapline.store.database import read_store


@pytest.fixture(scope="module")
def pictures():
    insects = scatter(14, kinds=["whitefly"])
    rgb = (cv2.cvtColor(photo(insects[: 3 + n]), cv2.COLOR_BGR2RGB) for n in range(12))
    return [Image.fromarray(pixels) for pixels in rgb]


@pytest.fixture
def days(trapline, tmp_path):
    """Run the trap on `tmp_path / "in"`, and return the report's days."""

    def run(setting=""):
        config = tmp_path / "trap.toml"
        config.write_text(f'timezone = "{ZONE}"\nstate = "s"\n[camera]\nsource = "in"\n{setting}')
        done = trapline("run", "--config", config, "--until-done")
        assert done.status == 0, done.err
        (card,) = json.loads(trapline("report", "--config", config, "--json").out)["cards"]
        return [
            (day["date"], day["clock_trusted"], day["counts"] and day["counts"]["whitefly"])
            for day in card["days"]
        ]

    return run


def messages(state, topic):
    with read_store(state) as db:
        rows = db.execute("SELECT payload FROM outbox WHERE topic LIKE ?", [f"%/{topic}"])
        return [json.loads(payload) for (payload,) in rows]


THREE_DAYS = [("2026-06-01", True, 3), ("2026-06-02", True, 4), ("2026-06-03", True, 4)]


@pytest.mark.parametrize(
    ("form", "modified", "setting"),
    [
        ("{t:%d-%m-%Y_%H.%M.%S}", TIMES, ""),
        ("{t:%m-%d-%Y_%H.%M.%S}", copied(), 'date_order = "month-first"'),
        ("{t:%Y-%m-%d/%H-%M-%S}", copied(), ""),
    ],
)
def test_a_run_reports_the_same_three_days(tmp_path, days, pictures, form, modified, setting):
    write(tmp_path / "in", names(form), modified, pictures=pictures)
    assert days(setting) == THREE_DAYS


def test_photos_without_times_all_count_once_even_across_a_lost_store(tmp_path, days, pictures):
    paths, modified = names("IMG_{n}"), [COPIED] * 12
    write(tmp_path / "in", paths[:10], modified, pictures=pictures)
    assert days() == [("2026-09-20", False, 9)]
    assert {one["clock_trusted"] for one in messages(tmp_path / "s", "counts")} == {False}
    (tmp_path / "s/trap.db").unlink()
    write(tmp_path / "in", paths[10:], modified, pictures=pictures[10:])
    assert days() == [("2026-09-20", False, 1)]


@pytest.mark.parametrize(("to", "stops"), [("2000-01-01", [12]), ("2026-05-20", [8, 9, 12])])
def test_a_run_counts_on_after_the_cameras_clock_falls_back(tmp_path, days, pictures, to, stops):
    shown = fallen_back(datetime.fromisoformat(to).replace(tzinfo=ZONE))
    write(tmp_path / "card", names("IMG_{n}"), copied(), exif=shown, pictures=pictures)
    (tmp_path / "in").mkdir()
    for start, stop in zip([0, *stops], stops, strict=False):
        for name in names("IMG_{n}")[start:stop]:
            shutil.copy(tmp_path / "card" / name, tmp_path / "in")
        reported = days()
    assert reported == [(to, False, 4), *THREE_DAYS[:2]]
    trust = [one["clock_trusted"] for one in messages(tmp_path / "s", "counts")]
    assert trust == [True] * 8 + [False] * 4


def test_a_clock_that_is_set_makes_no_old_card_and_no_empty_days(tmp_path, days, pictures):
    shown = [t - timedelta(days=600) if n < 4 else t for n, t in enumerate(TIMES)]
    write(tmp_path / "in", names(PLAIN, shown), copied(), pictures=pictures)
    assert days() == [("2024-10-09", False, 3), *THREE_DAYS[1:]]
    assert messages(tmp_path / "s", "alerts") == []
