"""One trap's days, from its photos to every table: its report, its page and the fleet."""

import csv
import json
from datetime import timedelta

import cv2

from support.broker import wait_until
from support.running import running
from support.scenes import photo, scatter
from support.stored import store
from trapline import clock
from trapline.simulator import weather
from trapline_fleet.intake.reading import Delivery

WHITEFLIES = scatter(9, kinds=("whitefly",))
# Days ago, the time, and how many are on the card. The camera is blind where there are none.
PHOTOS = [
    (206, "23:50", 4),
    (205, "23:50", 6),
    (204, "00:00", 6),
    (204, "00:10", 6),
    (204, "12:00", 0),
    (202, "23:50", 9),
    (201, "23:50", 9),
]
EXPECTED = [
    ("", "no_data", "0.0"),
    ("2", "whole", "24.0"),
    ("", "partial", "0.33"),
    ("", "no_data", "0.0"),
    ("3", "catch_up", "71.67"),
    ("0", "whole", "24.0"),
]


def days_in(text):
    rows = [row for row in csv.DictReader(text.lstrip("\ufeff").splitlines()) if row["date"]]
    return [(row["whitefly"], row["day_status"], row["exposed_hours"]) for row in rows]


def test_ten_minutes_are_no_zero_anywhere(trapline, tmp_path, db, database):
    for days_ago, time, number in PHOTOS:
        stamp = f"{clock.now() - timedelta(days_ago):%Y%m%d}T{time.replace(':', '')}00Z"
        pixels = photo(WHITEFLIES[:number], None if number else weather.dark)
        cv2.imwrite(str(tmp_path / f"{stamp}.jpg"), pixels)
    (config := tmp_path / "trap.toml").write_text('timezone = "UTC"\n[camera]\nsource = "."')
    options = "--config", config, "--state", tmp_path / "state"
    trapline("run", *options, "--until-done")
    assert days_in(trapline("report", *options, "--csv").out) == EXPECTED
    (card,) = json.loads(trapline("report", *options, "--json").out)["cards"]
    assert (card["days"][2]["counts"], card["days"][2]["abstentions"]) == (None, None)

    limits = {"per_day": {"whitefly": 50, "whitfly": 5, "all": 70}}
    with running(tmp_path / "state", timezone="UTC", alerts=limits) as site:
        wait_until(lambda: "A limit is not watched" in site.client.get("/").text)
        # Long after the last photo.
        site.client.post("/trend/notes", data={"text": "Sprayed"})
        download, page = site.client.get("/trend/days.csv"), site.client.get("/trend").text
        sent = site.rows("SELECT topic, payload FROM outbox")
    assert days_in(download.text)[-7:-1] == EXPECTED
    assert ",Sprayed," in download.text.splitlines()[-1]
    assert '"text": "Sprayed"' in page
    assert download.headers["Content-Disposition"].startswith("attachment; filename=bay-1-days-20")
    stated = [f"limit for {name} is" in page for name in ("whitefly", "whitfly", "all insects")]
    assert stated == [True, False, True]

    store(database, [Delivery(topic, payload.encode()) for topic, payload in sent])
    assert days_in(trapline("fleet", "days", "--db", db, "--csv").out) == EXPECTED
