"""What release 0.4.0 stored or sent opens whole. That release wrote the files in `released/`."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.replay import replay, total
from support.scenes import photo, scatter
from trapline.ledger.corrections import Corrections
from trapline.review.export import ReviewedSet
from trapline.store.database import open_store
from trapline.store.schema import VERSION
from trapline_fleet.intake.batch import store_batch
from trapline_fleet.intake.reading import Delivery
from trapline_fleet.storage.database import Database

RELEASED = Path(__file__).parent / "released"
# That release gave zeros even on these days, which were watched only in part.
PARTIAL_DAYS = ("2026-12-30", "2027-01-02")


def without_partial_zeros(record):
    if record.get("date") not in PARTIAL_DAYS:
        return record
    counts = {label: number for label, number in record["counts"].items() if number}
    return record | {"counts": counts, "abstentions": record["abstentions"] or None}


PRINTED = json.loads((RELEASED / "printed.json").read_text(), object_hook=without_partial_zeros)


def unpacked(name):
    return gzip.decompress((RELEASED / f"{name}.gz").read_bytes())


def rows_of(path):
    with closing(sqlite3.connect(path)) as db:
        names = [n for (n,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in names}


def as_released(text):
    """Read JSON without the fields that were added since, which must come last."""

    def without_additions(record):
        return dict([*record.items()][:-2]) if "exposed_hours" in record else record

    return json.loads(text, object_hook=without_additions)


def fleet_table(trapline, path, table):
    lines = trapline("fleet", table, "--db", path, "--json").out.splitlines()
    return [as_released(line) for line in lines]


@pytest.fixture
def state(tmp_path):
    (tmp_path / "trap.db").write_bytes(unpacked("trap.db"))
    return tmp_path


def test_its_store_gives_the_same_report_and_loses_no_row(trapline, state):
    before = rows_of(state / "trap.db")
    assert as_released(trapline("report", "--state", state, "--json").out) == PRINTED["report"]
    with open_store(state) as db:
        assert ReviewedSet(db).counts == {"Fungus gnat": 2, "debris": 1, "macrolophus": 1}
    after = rows_of(state / "trap.db")
    # A later format may add tables and columns.
    for table, rows in before.items():
        assert [new[: len(old)] for old, new in zip(rows, after[table], strict=True)] == rows


def test_a_new_store_has_its_tables_and_indexes(state, tmp_path_factory):
    def layout(folder):
        with open_store(folder) as db:
            return {
                table.name: (table.columns, sorted(index[1:] for index in table.indexes))
                for table in db.tables
            }

    assert layout(tmp_path_factory.mktemp("new")) == layout(state)


def test_its_open_card_goes_on_and_its_corrections_can_be_taken_back(state, model):
    card = PRINTED["report"]["cards"][-1]
    with replay(state, model) as trap:
        # Past the last of its photos.
        trap.frames = 216 * 144 + 80
        counts = trap.show(photo(scatter(14, seed=2)[:13]))
        assert (counts.card_id, total(counts, "new")) == (card["card_id"], 1)
        caught = sum(card["counts"].values()) + card["abstentions"]
        assert (total(counts, "card_total"), counts.card_total["macrolophus"]) == (caught + 1, 1)
        corrected = [row["catch_id"] for row in trap.db["corrections"].rows]
        Corrections(trap.db, trap.outbox).take_back(corrected)
        assert [(one.counts["macrolophus"], one.abstentions) for one in trap.cards()] == [
            (0, 3)
        ] * 2


def test_its_waiting_messages_are_delivered_unchanged(trapline, state, broker, tmp_path_factory):
    waiting = [json.loads(row[2]) for row in rows_of(state / "trap.db")["outbox"] if not row[4]]
    subscriber, empty = broker.start().subscribe(), tmp_path_factory.mktemp("photos")
    trapline("run", "--source", empty, "--state", state, "--broker", broker.url, "--until-done")
    subscriber.wait_for_status("stopped")
    assert subscriber.messages()[:5] == waiting


def test_its_fleet_database_gives_the_same_tables_and_takes_more(trapline, state):
    (path := state / "fleet.db").write_bytes(unpacked("fleet.db"))
    for table in ("days", "cards", "rejects"):
        assert fleet_table(trapline, path, table) == PRINTED[table]
    assert fleet_table(trapline, path, "service")[0]["site"] == "North"
    # The times of each day's photos are found again in its messages.
    (card, *_) = json.loads(trapline("report", "--state", state, "--json").out)["cards"]
    days = map(json.loads, trapline("fleet", "days", "--db", path, "--json").out.splitlines())
    for own, collected in zip(card["days"], days, strict=False):
        assert collected["exposed_hours"] == own["exposed_hours"]
        assert collected["day_status"] == own["day_status"]
    later = [Delivery(row[1], row[2].encode()) for row in rows_of(state / "trap.db")["outbox"]]
    with closing(Database(str(path), create=True)) as database:
        store_batch(database, later, 0)
    totals = [card["counts"] for card in fleet_table(trapline, path, "cards")]
    assert totals == [card["counts"] for card in PRINTED["report"]["cards"]]


def test_its_messages_fill_a_new_fleet_database_alike(trapline, tmp_path):
    heard = map(json.loads, unpacked("messages.jsonl").splitlines())
    with closing(Database(str(path := tmp_path / "fleet.db"), create=True)) as database:
        store_batch(database, [Delivery(one["topic"], one["payload"].encode()) for one in heard], 0)
    for table in ("days", "cards"):
        assert fleet_table(trapline, path, table) == PRINTED[table]
    assert [row["payload"] for row in fleet_table(trapline, path, "rejects")] == ['{"cut short']


@pytest.mark.parametrize(
    ("version", "cause"), [(2, "before Trapline 0.4.0"), (VERSION + 1, "newer")]
)
def test_a_store_of_another_format_is_refused_and_left_as_it_is(
    trapline, state, photos, version, cause
):
    with closing(sqlite3.connect(state / "trap.db")) as db:
        db.execute(f"PRAGMA user_version = {version}")
    before = (state / "trap.db").read_bytes()
    for command in (["report"], ["card", "new"], ["run", "--source", photos, "--until-done"]):
        done = trapline(*command, "--state", state)
        assert (done.status, cause in done.err) == (2, True)
    assert (state / "trap.db").read_bytes() == before
