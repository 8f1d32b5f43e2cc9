"""What earlier releases stored still opens whole."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from replay import replay, total
from scenes import photo, scatter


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
