import json
import sys

import cv2
import numpy as np
import pytest

from support.replay import START, replay
from support.scenes import photo, scatter
from trapline.packing import unpack
from trapline.simulator.card import SimulatedCard
from trapline.simulator.timelapse import timelapse

CARDS = [SimulatedCard(photo([]), scatter(16, seed)) for seed in (5, 6)]


def test_a_seed_gives_the_same_frames_and_another_does_not():
    first, again, other = (
        np.stack([shot.pixels for shot in timelapse(CARDS, 12, START, seed)]) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_disturbed_time_lapse_counts_as_its_truth_however_it_is_scanned(tmp_path, model, seed):
    drawn = {"whitefly": 8, "macrolophus": 0, "nesidiocoris": 4}
    found = []
    for every in (1, 36):
        with replay(tmp_path / str(every), model, full_scan_every=every) as trap:
            for number, shot in enumerate(timelapse(CARDS, 50, START, seed, already_there=0.3)):
                if number % 9 == 8:
                    trap.restart()
                trap.take(shot)
            assert [(card.counts, card.abstentions) for card in trap.cards()] == [(drawn, 4)] * 2
            found.append(sorted(trap.owner.values()))
    assert found[0] == found[1]


def test_restarts_change_nothing_at_all(tmp_path, model):
    stored = []
    for restarts in (False, True):
        with replay(tmp_path / str(restarts), model) as trap:
            for shot in timelapse(CARDS[:1], 40, START, seed=3):
                if restarts:
                    trap.restart()
                trap.take(shot)
            columns = "first_frame_id, label, energy, missed, xmin, ymax"
            stored.append(
                trap.db.execute(f"SELECT {columns} FROM catches ORDER BY rowid").fetchall()
            )
            stored[-1].append(trap.db.execute("SELECT scan FROM last_scan").fetchone())
    assert stored[0][:-1] == stored[1][:-1]
    first, second = (unpack(rows[-1][0]) for rows in stored)
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_the_command_writes_what_run_counts(trapline, tmp_path):
    folder, state = tmp_path / "week", tmp_path / "state"
    command = ["simulate", "--out", folder, "--frames", 10, "--cards", 2, "--calm"]
    assert trapline(*command).status == 0
    assert "not empty" in trapline(*command).err
    truth = [json.loads(line) for line in (folder / "truth.jsonl").read_text().splitlines()]
    assert trapline("run", "--source", folder, "--state", state, "--until-done").status == 0
    cards = json.loads(trapline("report", "--state", state, "--json").out)["cards"]
    assert [card["image"] for card in cards] == [truth[0]["image"], truth[5]["image"]]
    for card, last in zip(cards, (truth[4], truth[9]), strict=True):
        assert sum(card["counts"].values()) + card["abstentions"] == len(last["insects"])


def test_yolo_labels_name_the_extra_that_they_need(trapline, tmp_path, monkeypatch):
    data = tmp_path / "data"
    data.mkdir()
    cv2.imwrite(str(data / "a.jpg"), photo([]))
    (data / "a.txt").write_text("0 0.5 0.5 0.02 0.02")
    (data / "data.yaml").write_text("names: [whitefly]")
    monkeypatch.setitem(sys.modules, "yaml", None)
    done = trapline("simulate", "--out", tmp_path / "out", "--data", data)
    assert (done.status, "`train` extra" in done.err) == (2, True)
