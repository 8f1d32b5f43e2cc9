import csv
import json
import re
from collections import Counter
from datetime import datetime, timedelta, timezone

import pytest

from support.camtrap_schemas import faults_of
from support.replay import START
from support.scenes import photo, scatter
from trapline.ledger.corrections import Corrections
from trapline.simulator.timelapse import Shot
from trapline.store.database import set_fact

ODD = '=1+1, "a" | <b>#/é'
REQUIRED = {
    "deployments": "deploymentID latitude longitude deploymentStart deploymentEnd",
    "media": "mediaID deploymentID timestamp filePath filePublic fileMediatype",
    "observations": "observationID deploymentID eventStart eventEnd observationLevel "
    "observationType",
}
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d\d:\d\d"
# What the standard allows in the columns that Trapline fills.
FORMS = {
    **dict.fromkeys(["deploymentStart", "deploymentEnd", "timestamp"], TIME),
    **dict.fromkeys(["eventStart", "eventEnd", "classificationTimestamp"], TIME),
    **dict.fromkeys(["timestampIssues", "filePublic"], "true|false"),
    **dict.fromkeys(["latitude", "longitude"], r"-?\d+\.\d+"),
    "captureMethod": "timeLapse",
    "filePath": r"(?![./~]|.*\.\.).+",
    "fileMediatype": "(image|video)/.+",
    "observationLevel": "media|event",
    "observationType": "animal|blank|unknown",
    "count": r"[1-9]\d*",
    "classificationMethod": "human|machine",
    "classificationProbability": r"0\.\d+|1\.0",
}


@pytest.fixture
def export(trapline, tmp_path):
    """Returns the tables, once they have passed the standard's rules."""
    config, out = tmp_path / "trap.toml", tmp_path / "package"
    config.write_text(f"[site]\nname = '{ODD}'\nlatitude = -33.9\nlongitude = -70.6\n", "utf-8")

    def run():
        done = trapline(
            "report", "--state", tmp_path / "state", "--config", config, "--camtrap-dp", out
        )
        assert done.status == 0, done.err
        package, tables = json.loads((out / "datapackage.json").read_text()), {}
        for resource in package["resources"]:
            assert resource["schema"].endswith(f"/1.0.2/{resource['name']}-table-schema.json")
            with (out / resource["path"]).open(encoding="utf-8", newline="") as file:
                tables[resource["name"]] = list(csv.DictReader(file))
        check_tables(tables)
        check_descriptor(package, tables)
        return tables

    return run


def check_tables(tables):
    assert {name: len(rows[0]) for name, rows in tables.items()} == {
        "deployments": 24,
        "media": 11,
        "observations": 28,
    }
    ids = {name: [row[REQUIRED[name].split()[0]] for row in rows] for name, rows in tables.items()}
    for name, rows in tables.items():
        assert len(set(ids[name])) == len(rows)
        for row in rows:
            assert all(row[column] for column in REQUIRED[name].split())
            assert row["deploymentID"] in ids["deployments"]
            assert not row.get("mediaID") or row["mediaID"] in ids["media"]
            assert row.get("eventStart", "") <= row.get("eventEnd", "")
            for column, cell in row.items():
                assert not cell or re.fullmatch(FORMS.get(column, "[^=+@-].*"), cell), column


def check_descriptor(package, tables):
    assert package["profile"].endswith("/1.0.2/camtrap-dp-profile.json")
    assert re.fullmatch(TIME, package["created"])
    assert package["contributors"][0]["title"] == package["project"]["title"] == ODD
    assert package["spatial"] == {"type": "Point", "coordinates": [-70.6, -33.9]}
    assert package["temporal"] == {
        "start": tables["deployments"][0]["deploymentStart"][:10],
        "end": tables["deployments"][-1]["deploymentEnd"][:10],
    }
    names = {row["scientificName"] for row in tables["observations"]} - {""}
    assert {taxon["scientificName"] for taxon in package["taxonomic"]} == names


def show(trap, pixels, time):
    trap.take(
        Shot(START + timedelta(hours=time) if isinstance(time, int) else time, pixels, 0, [], [])
    )


def test_each_insect_is_one_observation_and_an_outage_is_no_absence(trap, export):
    set_fact(trap.db, "timezone", "America/Santiago")
    insects = scatter(8)
    dark = photo(insects) // 32
    for hour, pixels in ((0, photo(insects[:6])), (1, photo(insects[:6])), (2, dark)):
        show(trap, pixels, hour)
    show(trap, photo(insects), 50)
    show(trap, dark // 2, 51)
    trap.ledger.declare_card()
    show(trap, photo([]), 52)
    trap.db.execute("UPDATE frames SET name = '../a..b.PNG' WHERE id = 1")
    tables = export()

    first, fresh = tables["deployments"]
    assert (first["deploymentStart"], first["deploymentEnd"]) == (
        "2026-05-31T20:00:00-04:00",
        "2026-06-02T22:00:00-04:00",
    )
    assert first["locationName"] == f"'{ODD}"
    assert tables["media"][0]["fileMediatype"] == "image/png"
    rows = tables["observations"]
    assert Counter((row["observationType"], row["scientificName"]) for row in rows) == {
        ("animal", "Aleyrodidae"): 4,
        ("animal", "Nesidiocoris"): 2,
        ("animal", "Insecta"): 2,
        ("blank", ""): 2,
        ("unknown", ""): 1,
    }
    assert [
        row["observationType"] for row in rows if row["deploymentID"] != first["deploymentID"]
    ] == ["blank"]
    new = [
        (row["eventStart"], row["eventEnd"])
        for row in rows
        if "caught:new" in row["observationTags"]
    ]
    assert new == [("2026-05-31T21:00:01-04:00", first["deploymentEnd"])] * 2
    assert fresh["timestampIssues"] == "false"


def test_a_persons_names_hold_and_a_wrong_clock_is_flagged(trap, export):
    insects = scatter(8)
    show(trap, photo(insects[:7]), 0)
    show(trap, photo(insects), datetime(1970, 1, 1, tzinfo=timezone.utc))
    show(trap, photo(insects), 2)
    thrips, debris = (id_ for id_, one in trap.on_card.items() if one.abstention)
    with trap.db.atomic():
        Corrections(trap.db, trap.outbox).name([thrips], "a+, 'b' #c")
        Corrections(trap.db, trap.outbox).name([debris], "debris")
    tables = export()

    (deployment,) = tables["deployments"]
    assert (deployment["timestampIssues"], deployment["deploymentStart"][:4]) == ("true", "2026")
    rows = {row["individualID"]: row for row in tables["observations"] if row["count"]}
    assert set(rows) == set(trap.on_card) - {debris} | {thrips}
    named = ("classificationMethod", "classificationProbability", "observationComments")
    assert [rows[thrips][key] for key in named] == ["human", "", "a+, 'b' #c"]


def test_it_says_what_it_lacks_and_overwrites_nothing(trap, export, trapline, tmp_path):
    out = tmp_path / "package"
    command = ["report", "--state", tmp_path / "state", "--camtrap-dp", out]
    assert "latitude and longitude" in trapline(*command).err
    set_fact(trap.db, "site", '{"latitude": 0, "longitude": 0}')
    assert "nothing to export" in trapline(*command).err
    assert not out.exists()
    trap.show(photo(scatter(4)))
    export()
    (out / "datapackage.json").write_text("completed by hand")
    assert trapline(*command).status == 2
    assert (out / "datapackage.json").read_text() == "completed by hand"


@pytest.fixture
def schemas(real_data):
    if not (folder := real_data.parent / "camtrap-dp").is_dir():
        pytest.skip("no Camtrap DP schemas: put them in camtrap-dp/, beside the real photos")
    return folder


def test_an_export_passes_the_official_schemas_and_a_spoilt_one_fails(
    schemas, trap, export, tmp_path
):
    insects, package = scatter(8), tmp_path / "package"
    show(trap, photo(insects[:6]), 0)
    show(trap, photo(insects) // 32, 1)
    show(trap, photo(insects[:7]), datetime(1970, 1, 1, tzinfo=timezone.utc))
    show(trap, photo(insects), 2)
    with trap.db.atomic():
        Corrections(trap.db, trap.outbox).name([next(iter(trap.on_card))], "thrips")
    trap.ledger.declare_card()
    show(trap, photo([]), 3)
    export()
    assert faults_of(package, schemas) == []

    for file, good, bad, fault in [
        ("datapackage.json", '"targeted"', '"aimed"', "samplingDesign"),
        ("datapackage.json", '"contributors"', '"people"', "contributors"),
        ("deployments.csv", "-33.9", "-93.9", "latitude"),
        ("deployments.csv", "+00:00", "", "deploymentStart"),
        ("deployments.csv", "cameraID", "camera", "columns"),
        ("media.csv", "photos/", "../", "filePath"),
        ("media.csv", ",false,", ",,", "filePublic"),
        ("media.csv", "-2,", "-1,", "mediaID repeats"),
        ("media.csv", "-2,", "-99,", "mediaID is not in media"),
        ("observations.csv", ",animal,", ",insect,", "observationType"),
    ]:
        whole = (package / file).read_text("utf-8")
        (package / file).write_text(whole.replace(good, bad), "utf-8")
        assert fault in " ".join(faults_of(package, schemas))
        (package / file).write_text(whole, "utf-8")
