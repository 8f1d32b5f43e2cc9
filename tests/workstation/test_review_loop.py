"""Review, retrain, install: the former stranger is named. The cards are simulated."""

import json
import sqlite3
from contextlib import closing

import cv2
import pytest

from support.labelled_cards import SIZE, write_cards
from trapline.ledger.requests import ask
from trapline.simulator.card import draw_card
from trapline_training.record import read_record


def test_a_stranger_that_a_person_has_named_is_learned(careless, trapline, tmp_path):
    state, photos = tmp_path / "state", tmp_path / "photos"
    photos.mkdir()

    def show_card(day, *options):
        card = draw_card({"whitefly": 6, "fly": 10}, seed=100 + day, size=SIZE)
        cv2.imwrite(str(photos / f"2026-06-0{day}_10-00-00.jpg"), card.pixels)
        run = "run", "--source", photos, "--state", state, "--until-done"
        assert trapline(*run, *options).status == 0
        return json.loads(trapline("report", "--state", state, "--json").out)["cards"][-1]

    assert trapline("model", "install", careless / "bundle", "--state", state).status == 0
    for day in (1, 2):
        assert show_card(day)["abstentions"] >= 8
    with closing(sqlite3.connect(state / "trap.db")) as store:
        strangers = [row[0] for row in store.execute("SELECT id FROM catches WHERE label IS NULL")]
    ask(state, "name", catches=strangers, label="new fly", role="pest")
    assert trapline("review", "--state", state, "--out", tmp_path / "reviewed").status == 0

    # Flies were the only strangers. With none to calibrate on, the gate is strict on purpose.
    others = write_cards(
        tmp_path / "others", range(20, 23), {"nesidiocoris": 8}, lambda _: "insect"
    )
    (tmp_path / "short.toml").write_text("[classifier]\nsteps = 500\n")
    options = "--from", careless / "run", "--config", tmp_path / "short.toml"
    done = trapline("train", tmp_path / "reviewed", others, *options, "--out", tmp_path / "run")
    assert done.status == 0, done.err
    before, after = read_record(careless / "run"), read_record(tmp_path / "run")
    assert before.parts.items() <= after.parts.items()
    assert trapline("export", tmp_path / "run", "--out", tmp_path / "bundle").status == 0
    assert trapline("model", "install", tmp_path / "bundle", "--state", state).status == 0
    counts = show_card(3)["counts"]
    assert [counts["new fly"], counts["whitefly"]] == pytest.approx([10, 6], abs=1)
