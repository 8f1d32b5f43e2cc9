"""What earlier releases stored still opens whole."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from replay import replay, total
from scenes import photo, scatter
from trapline.ledger.corrections import Corrections
from trapline.ledger.reviewed import ReviewedSet
from trapline.ledger.store import open_store, value


@pytest.fixture
def state(tmp_path):
    with closing(sqlite3.connect(tmp_path / "trap.db")) as db:
        db.executescript((Path(__file__).parent / "stores/format-1.sql").read_text())
    return tmp_path


def test_a_format_1_store_is_reported_and_left_as_it_is(trapline, state):
    before = (state / "trap.db").read_bytes()
    cards = json.loads(trapline("report", "--state", state, "--json").out)["cards"]
    totals = [(list(card["counts"].values()), card["abstentions"]) for card in cards]
    assert totals == [([2, 1, 0], 0), ([3, 1, 0], 2)]
    assert (state / "trap.db").read_bytes() == before


def test_its_open_card_goes_on_and_its_messages_are_kept(state, model):
    with replay(state, model) as trap:
        card_id, waiting = trap.cards()[-1].card_id, trap.outbox.everything()
        trap.frames = 300
        shown = [trap.show(photo(scatter(9, seed=1)[:number])) for number in (8, 9)]
        assert [(one.card_id, total(one, "new")) for one in shown] == [(card_id, 2), (card_id, 1)]
        assert total(shown[-1], "card_total") == 9
        assert trap.outbox.everything()[:8] == waiting


def test_a_card_can_be_declared_in_it(trapline, state):
    assert trapline("card", "new", "--state", state).status == 0
    with closing(sqlite3.connect(state / "trap.db")) as db:
        topics = db.execute("SELECT topic FROM outbox WHERE seq > 8").fetchall()
    assert topics == [("trapline/bay-1/cards",)]


def test_a_format_2_store_opens_whole_and_its_open_card_can_be_reviewed(tmp_path, model):
    script = gzip.decompress((Path(__file__).parent / "stores/format-2.sql.gz").read_bytes())
    with closing(sqlite3.connect(tmp_path / "trap.db")) as db:
        db.executescript(script.decode())
        db.row_factory = sqlite3.Row
        tables = [
            row["name"] for row in db.execute("SELECT * FROM sqlite_master") if row[0] == "table"
        ]
        before = {name: list(map(dict, db.execute(f"SELECT * FROM {name}"))) for name in tables}

    with open_store(tmp_path) as db:
        for name, rows in before.items():
            kept = list(db.query(f"SELECT * FROM {name}"))[: len(rows)]
            assert all(old.items() <= new.items() for old, new in zip(rows, kept, strict=True))
        assert "of the card is covered" in value(db, "SELECT detail FROM alerts")

    with replay(tmp_path, model) as trap:
        trap.frames = 300
        counts = trap.show(photo(scatter(9, seed=1)))
        assert (counts.card_id, total(counts, "new")) == (before["cards"][-1]["id"], 1)
        assert (counts.lifetime.counts["whitefly"], counts.lifetime.abstentions) == (2, 2)
        # One fly is on the closed card, and was never pictured.
        flies = [row["id"] for row in before["catches"] if row["abstention"]]
        Corrections(trap.db, trap.outbox).name(flies, "fly")
        reviewed = ReviewedSet(trap.db)
        assert (reviewed.counts, len(reviewed.left_out)) == ({"fly": 2}, 1)
