import csv
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import cv2
import pytest

from support.scenes import photo, scatter
from trapline import clock
from trapline.store.database import open_store
from trapline.store.outbox import Outbox

ZEROS = {"whitefly": 0, "macrolophus": 0, "nesidiocoris": 0}


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state #1?"


@pytest.fixture
def run(trapline, photos, state):
    return lambda *more: trapline(
        "run", "--source", photos, "--state", state, "--until-done", *more
    )


@pytest.fixture
def cards(trapline, state):
    return lambda: json.loads(trapline("report", "--state", state, "--json").out)["cards"]


def query(state, sql):
    with closing(sqlite3.connect(state / "trap.db")) as db:
        return db.execute(sql).fetchall()


def stored(state, topic=""):
    rows = query(state, f"SELECT payload FROM outbox WHERE topic LIKE '%{topic}' ORDER BY seq")
    return [json.loads(payload) for (payload,) in rows]


def test_without_a_broker_it_stores_cards_in_order_of_capture(run, cards, card):
    assert run().status == 0
    first, second = cards()
    assert (first["counts"], first["abstentions"]) == (card.counts, card.abstentions)
    assert second["counts"] == {**ZEROS, "whitefly": 3}
    assert (first["closed"], second["closed"]) == (second["opened"], None)


def test_counts_messages(run, state, card):
    run()
    first, dark, _ = stored(state, "counts")
    assert (first["new"], first["on_card"], first["card_total"]) == (ZEROS, *[card.counts] * 2)
    assert first["abstentions"] == {"new": 0, "on_card": 2, "card_total": 2}
    assert (dark["quality"], dark["new"], dark["on_card"]) == ("dark", None, None)
    assert (dark["card_id"], dark["card_total"]) == (first["card_id"], card.counts)
    assert dark["abstentions"] == {"new": None, "on_card": None, "card_total": 2}


def test_a_trap_that_has_never_seen_a_card_reports_no_zero(run, photos, state, trapline):
    for lit in (min(photos.iterdir()), max(photos.iterdir())):
        lit.unlink()
    run()
    (counts,) = stored(state)
    assert counts["card_total"] is None
    assert set(counts["abstentions"].values()) == {None}
    row = trapline("report", "--state", state).out.splitlines()[-1]
    assert row.split() == ["-", "-", "2026-06-02", "0", "1", "-", "0.0", "new", "no_data", "0.0"]


def test_no_photo_is_processed_twice_even_under_another_name(run, photos, state):
    run()
    before = stored(state)
    shutil.copy(max(photos.iterdir()), photos / "b copy 2026-07-01_10-00-00.jpg")
    shutil.copy(min(photos.iterdir()), photos / "b copy 2026-06-03_10-00-00.jpg")
    max(photos.iterdir()).touch()
    assert run().status == 0
    assert stored(state) == before


def test_the_last_photo_again_at_a_later_time_is_a_frozen_camera(run, photos, state, cards):
    for hour in (11, 12):
        shutil.copy(min(photos.iterdir()), photos / f"d 2026-06-03_{hour}-00-00.jpg")
    run()
    assert [m["quality"] for m in stored(state, "counts")][2:] == ["ok", "frozen", "frozen"]
    assert cards()[1]["days"][0]["observed_hours"] == 0


def test_an_older_photo_is_reported_and_changes_no_count(run, photos, cards, card):
    run()
    before = cards()
    cv2.imwrite(str(photos / "2026-05-01_10-00-00.png"), card.pixels)
    done = run()
    assert done.status == 1
    assert "older than the last frame" in done.err
    assert cards() == before


@pytest.mark.parametrize(("ahead_h", "trusted"), [(5, True), (9000, False)])
def test_a_photo_from_the_future_does_not_shut_out_the_rest(
    run, photos, state, card, cards, ahead_h, trusted
):
    taken = clock.now() + timedelta(hours=ahead_h)
    cv2.imwrite(str(photos / f"{taken:%Y%m%dT%H%M%SZ}.png"), card.pixels)
    run()
    cv2.imwrite(str(photos / "2026-06-04_10-00-00.bmp"), card.pixels)
    assert run().status == 0
    assert [m["clock_trusted"] for m in stored(state, "counts")][-2:] == [trusted, True]
    assert all(card["opened"] <= card["closed"] for card in cards() if card["closed"])


def test_each_black_frame_is_published_though_identical(run, photos, state):
    shutil.copy(photos / "b 2026-06-02_03-00-00.jpg", photos / "2026-06-02_04-00-00.jpg")
    run()
    assert [m["quality"] for m in stored(state, "counts")] == ["ok", "dark", "dark", "ok"]


def test_a_truncated_photo_raises_an_alert_and_counts_once_it_is_whole(run, photos, state, cards):
    last = min(photos.iterdir())
    whole = last.read_bytes()
    last.write_bytes(whole[:9000])
    done = run()
    assert (done.status, len(cards())) == (1, 1)
    assert f"{last.name}: skipped: truncated" in done.err
    last.write_bytes(whole)
    assert (run().status, len(cards())) == (0, 2)
    assert [alert["state"] for alert in stored(state, "alerts")] == ["raised", "cleared"]


def test_a_frame_and_its_messages_commit_together(run, state, cards, monkeypatch):
    add = Outbox.add

    def fail_on_counts(outbox, message, time):
        if message.topic == "counts":
            raise sqlite3.OperationalError("database or disk is full")
        add(outbox, message, time)

    with monkeypatch.context() as patch:
        patch.setattr(Outbox, "add", fail_on_counts)
        assert "disk is full" in run().err
    assert [message["condition"] for message in stored(state)] == ["trap_failed"]
    for table in ("frames", "cards", "catches", "files"):
        assert query(state, f"SELECT count(*) FROM {table}") == [(0,)]
    run()
    assert len(cards()) == 2
    assert [message["seq"] for message in stored(state)] == list(range(1, 11))


def test_report_days_are_in_the_configured_zone(trapline, photos, state, tmp_path):
    for path in photos.iterdir():
        path.rename(path.with_stem(path.stem + "Z"))
    (tmp_path / "trap.toml").write_text(
        f'timezone = "Pacific/Kiritimati"\nstate = "{state.name}"\n[camera]\nsource = "photos"\n',
        encoding="utf-8-sig",
    )
    assert trapline("run", "--config", tmp_path / "trap.toml", "--until-done").status == 0
    rows = csv.DictReader(trapline("report", "--state", state, "--csv").out.splitlines())
    assert [(row["date"], row["caught"], row["whitefly"]) for row in rows] == [
        ("", "already there", "5"),
        ("2026-06-02", "new", ""),
        ("", "already there", "3"),
        ("2026-06-04", "new", ""),
    ]


def test_days_hold_new_catches_and_hours_and_a_day_off_is_no_zero(trapline, tmp_path, state, cards):
    insects = scatter(8)
    for stamp, number in [("01T08", 5), ("01T09", 6), ("01T10", 6), ("03T08", 8), ("03T09", 8)]:
        cv2.imwrite(str(tmp_path / f"2026-06-{stamp}00Z.jpg"), photo(insects[:number]))
    (tmp_path / "trap.toml").write_text('timezone = "UTC"\n[camera]\nsource = "."')
    trapline("run", "--config", tmp_path / "trap.toml", "--state", state, "--until-done")
    (card,) = cards()
    assert card["already_there"] == {
        "counts": {**ZEROS, "whitefly": 3, "nesidiocoris": 1},
        "abstentions": 1,
    }
    assert [(day["observed_hours"], day["counts"], day["abstentions"]) for day in card["days"]] == [
        (2, {"nesidiocoris": 1}, None),
        (0, None, None),
        (1, {**ZEROS, "whitefly": 1}, 1),
    ]


def test_a_day_with_no_usable_frame_is_null(run, cards):
    run()
    _, blind = cards()[0]["days"]
    assert (blind["unusable_frames"], blind["counts"], blind["abstentions"]) == (1, None, None)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ('timezon = "UTC"', "timezon: unknown key"),
        ('timezone = "Mars/Olympus"', "Europe/Amsterdam"),
        ('trap_id = "a/#"', "MQTT topic"),
        ('[mqtt]\nbroker = "127.0.0.1:1883"', "mqtt://HOST:PORT"),
        ('[mqtt]\nbroker = "mqtt://me:secret/@127.0.0.1"', "mqtt://HOST:PORT"),
        ('model = ""', "model: give a path"),
        ("[camera]\ninterval_s = 0", "camera.interval_s"),
        ("[camera]\ninterval_s = true", "camera.interval_s"),
        ('[camera]\nhours = "6-20"', "06:00-20:30"),
        ('[camera]\nhours = "06:00-20:00"', "no effect on this source"),
        ("[camera]\nroi = [0.5, 0, 0.2, 1]", "left, top, right, bottom"),
        ("[site]\nlatitude = 52", "both latitude and longitude"),
        ('[mqtt]\nbroker = "mqtt://127.0.0.1"\nca_file = "ca.pem"', "mqtts://"),
        ('[mqtt]\nbroker = "mqtt://127.0.0.1"\npassword_file = "none"', "password_file"),
        ("state = ", "not valid TOML"),
    ],
)
def test_bad_settings_are_named_before_anything_is_stored(run, state, tmp_path, setting, cause):
    (tmp_path / "trap.toml").write_text(setting)
    done = run("--config", tmp_path / "trap.toml")
    assert done.status == 2
    assert cause in done.err
    assert "secret" not in done.err
    assert not state.exists()


def test_one_writer_but_reports_at_any_time(run, state, cards):
    run()
    with open_store(state):
        assert "another trapline" in run().err
        assert len(cards()) == 2


def test_a_newer_store_is_left_untouched(run, state):
    run()
    query(state, "PRAGMA user_version = 99")
    assert "newer Trapline" in run().err
    assert query(state, "PRAGMA user_version") == [(99,)]


def test_report_creates_nothing(trapline, state):
    assert trapline("report", "--state", state).status == 2
    assert not state.exists()
