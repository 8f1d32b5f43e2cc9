"""The trap learns a species from a person's names. The insects are drawn."""

import io
import json
import threading
import zipfile
from datetime import timezone

import cv2
import pytest

from support.asking import ask, state_of
from support.broker import wait_until
from support.replay import START, replay
from support.scenes import photo
from support.teaching import INSECTS, KNOWN, by_kind, learn, teach
from trapline.config import TrapConfig
from trapline.errors import TraplineError
from trapline.ledger import requests
from trapline.reports.daily import daily_catches
from trapline.review import material
from trapline.review.export import ReviewedSet
from trapline.review.teaching import is_learning, most_instructive, progress
from trapline.service.taught_bundles import accept_bundle, bundle_archive
from trapline.simulator.timelapse import INTERVAL
from trapline.store.corrections import find_catch
from trapline.store.database import read_store
from trapline.store.edits import latest_edits
from trapline.store.species import roles
from trapline.vision.model import Model

LATER_FLIES = sum(one.kind == "fly" for one in INSECTS[KNOWN:])


def answers(trap, catches):
    return {(row["label"], row["guess"]) for row in (find_catch(trap.db, one) for one in catches)}


def alerts(trap, prefix):
    return [one["state"] for one in trap.messages("alerts") if one["condition"].startswith(prefix)]


def flies_by_day(trap):
    """None where the trap could not name them."""
    (card,) = trap.cards()
    last = (START + (trap.frames - 1) * INTERVAL).date()
    days = daily_catches(trap.db, START.date(), last, timezone.utc)
    assert [day.counts for day in days] == [day.counts for day in card.days]
    return [(day.counts or {}).get("fly") for day in days]


def next_day(trap, insects):
    trap.frames += 72
    return trap.show(photo(insects))


def undo_edit(trap):
    ask(trap, "undo_edit", edit=latest_edits(trap.db, 1)[0].id)
    learn(trap)


def test_a_running_trap_learns_and_publishes_a_species(tmp_path, broker, spawn):
    folder, state = tmp_path / "photos", tmp_path / "state"
    folder.mkdir()
    (config := tmp_path / "trap.toml").write_text("[alerts]\nper_day = { fly = 3 }\n")
    subscriber = broker.start().subscribe()
    discovery = broker.subscribe(topic="homeassistant/device/#")

    def show(number, insects):
        name = f"{START + number * INTERVAL:%Y%m%dT%H%M%SZ}.jpg"
        cv2.imwrite(str(folder / name), photo(insects), [cv2.IMWRITE_JPEG_QUALITY, 98])
        return wait_until(lambda: subscriber.messages("counts")[number:], 90)[0]

    def rows(key):
        return [row for message in subscriber.messages("catches") for row in message[key]]

    spawn("run", "--config", config, "--source", folder, "--state", state, "--broker", broker.url)
    show(0, [])
    assert "fly" not in show(1, INSECTS[:KNOWN])["new"]
    kinds = by_kind({row["catch_id"]: row["box"] for row in rows("catches")})
    rest, kinds["fly"] = kinds["fly"][12:], kinds["fly"][:12]
    for kind, catches in kinds.items():
        requests.ask(state, "name", catches=catches, label=kind)
    wait_until(lambda: set(rest) <= {row["catch_id"] for row in rows("revisions")}, 60)

    earlier = len(rows("catches"))
    counts = show(2, INSECTS)
    flies = [row for row in rows("catches")[earlier:] if row["label"] == "fly"]
    assert [row["by"] for row in flies] == ["taught"] * LATER_FLIES
    assert counts["new"]["fly"] == LATER_FLIES
    assert counts["card_total"]["fly"] == sum(one.kind == "fly" for one in INSECTS)
    unnamed = {one["catch_id"] for one in subscriber.messages("abstentions")}
    assert not unnamed & {row["catch_id"] for row in flies}
    assert show(3, INSECTS)["new"]["fly"] == 0
    raised = {one["condition"]: one["state"] for one in subscriber.messages("alerts")}
    assert (raised["limit_unknown"], raised["over_limit:day:fly"]) == ("cleared", "raised")
    assert "species_fly_caught" in json.loads(discovery.received[-1].payload)["components"]


def test_a_few_names_give_only_guesses_and_more_give_counts(trap):
    rest = teach(trap, flies=4)
    assert answers(trap, rest) <= {(None, "fly"), (None, None)}
    assert "fly" not in next_day(trap, INSECTS[: KNOWN + 1]).new
    assert trap.messages("abstentions")[-1]["guess"] == "fly"
    (fly,) = (one for one in progress(trap.db) if one.label == "fly")
    assert (fly.is_counted, fly.examples, fly.named) == (False, 4, 0)
    assert set(most_instructive(trap.db, "fly", 3)) & set(rest)

    next_day(trap, INSECTS[: KNOWN + 1])
    ask(trap, "name", catches=rest[:8], label="fly")
    assert is_learning(trap.db)
    learn(trap)
    assert answers(trap, rest[8:]) == {("fly", None)}
    trap.restart()
    next_day(trap, INSECTS[: KNOWN + 1])
    # The fly of the second day is counted there, but only the last day was watched for them.
    assert flies_by_day(trap) == [None, 1, None, 0]
    assert len(material.gather(trap.db).examples) == trap.db["corrections"].count


def test_a_species_that_proves_unreliable_loses_its_names_and_zeros_until_it_recovers(trap):
    rest = teach(trap)
    next_day(trap, INSECTS[:KNOWN])
    next_day(trap, INSECTS[: KNOWN + 1])
    assert flies_by_day(trap) == [None, 0, 1]
    newest = trap.messages("catches")[-1]["catches"][0]["catch_id"]
    ask(trap, "name", catches=rest, label="other insect")
    learn(trap)
    assert (alerts(trap, "species_unreliable:fly"), flies_by_day(trap)) == (["raised"], [None] * 3)
    assert trap.messages("abstentions")[-1]["catch_id"] == newest
    assert "fly" not in trap.show(photo(INSECTS[: KNOWN + 1])).new
    ask(trap, "rename", label="fly", to="gnat")
    learn(trap)
    assert alerts(trap, "species_unreliable:gnat") == ["raised"]
    undo_edit(trap)
    undo_edit(trap)
    assert alerts(trap, "species_unreliable:fly") == ["raised", "cleared"] * 2
    assert flies_by_day(trap) == [None, 0, 1]


def test_a_person_overrules_a_taught_name_also_on_a_closed_card(trap):
    renamed, rejected, *others = teach(trap)
    ask(trap, "new")
    ask(trap, "reject", catches=[rejected], label="fly")
    learn(trap)
    assert answers(trap, [rejected]) == {(None, None)}
    undo_edit(trap)
    assert answers(trap, [rejected]) == {("fly", None)}
    ask(trap, "name", catches=[renamed], label="wasp")
    ask(trap, "forget", label="fly")
    told = alerts(trap, "species_unreliable:fly")
    learn(trap)
    assert (answers(trap, [renamed]), answers(trap, others)) == ({("wasp", None)}, {("fly", None)})
    counts = trap.show(photo(INSECTS))
    assert "fly" not in counts.on_card
    assert alerts(trap, "species_unreliable:fly") == told


def test_a_renamed_species_is_counted_in_the_very_next_frame(trap):
    teach(trap)
    ask(trap, "rename", label="fly", to="gnat")
    assert trap.show(photo(INSECTS[:KNOWN])).new["gnat"] == 0
    trap.restart()
    assert trap.show(photo(INSECTS[: KNOWN + 1])).new["gnat"] == 1
    ask(trap, "undo_edit", edit=latest_edits(trap.db, 1)[0].id)
    counts = next_day(trap, INSECTS)
    assert (counts.new["fly"], flies_by_day(trap)) == (LATER_FLIES - 1, [1, LATER_FLIES - 1])
    assert "gnat" not in counts.card_total


def test_an_upload_keeps_the_names_given_here_and_can_be_undone(trap, tmp_path):
    teach(trap)
    archive = bundle_archive(trap.db, TrapConfig(state=state_of(trap)))
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder := tmp_path / "bundle")
    with replay(tmp_path / "other", trap.model) as other:
        other.show(photo(INSECTS[KNOWN:]))
        before = other.cards(), roles(other.db)
        ask(other, "accept", folder=str(folder))
        learn(other)
        (upload,) = latest_edits(other.db, 9)
        ask(other, "rename", label="fly", to="gnat")
        assert "already: gnat" in ask(other, "accept", folder=str(folder))
        learn(other)
        assert (other.cards()[0].counts["gnat"], "fly" in roles(other.db)) == (LATER_FLIES, False)

        ask(other, "merge", label="gnat", into="whitefly")
        assert "already" in ask(other, "accept", folder=str(folder))
        undo_edit(other)
        assert other.cards()[0].counts["gnat"] == LATER_FLIES
        assert ask(other, "undo_edit", edit=upload.id) == f"Undone: {upload.summary}"
        learn(other)
        assert (other.cards(), roles(other.db)) == before


def test_what_is_not_an_insect_is_learned_and_never_counted_as_a_species(trap):
    rest = teach(trap, "debris")
    assert answers(trap, rest) == {(None, "debris")}
    assert "debris" not in trap.show(photo(INSECTS)).on_card


def test_what_was_taught_outlasts_an_upgrade_and_travels_in_a_bundle(trap, tmp_path, monkeypatch):
    teach(trap)
    for module in ("ledger.teaching", "vision.teaching.lessons"):
        monkeypatch.setattr(f"trapline.{module}.features_id", lambda: "of a later release")
    trap.restart()
    assert is_learning(trap.db)
    learn(trap)
    archive = bundle_archive(trap.db, TrapConfig(state=state_of(trap)))
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / "bundle")
    starter, trap.model = trap.model, Model(tmp_path / "bundle")
    trap.restart()
    learn(trap)
    assert len(material.gather(trap.db).examples) == KNOWN - 4
    assert trap.show(photo(INSECTS)).new["fly"] == LATER_FLIES

    config = TrapConfig(state=tmp_path / "other")
    with replay(config.state, trap.model) as other:
        learn(other)
        assert other.show(photo(INSECTS[KNOWN:])).on_card["fly"] == LATER_FLIES
        other.model = starter
        other.restart()
        learn(other)
        assert "fly" not in other.show(photo(INSECTS[KNOWN:])).on_card
    ReviewedSet(trap.db).write_zip(pictures := io.BytesIO())
    for upload, cause in (
        (archive[:-99], "not a whole ZIP"),
        (b"PK\5\6" + bytes(18), "is no bundle.*Download the taught bundle"),
        (pictures.getvalue(), "has the named pictures.*Download the taught bundle"),
    ):
        with pytest.raises(TraplineError, match=cause):
            accept_bundle(config, io.BytesIO(upload))
    # Zipped again by hand, with its folder.
    with zipfile.ZipFile(again := io.BytesIO(), "w") as zipped:
        for path in (tmp_path / "bundle").iterdir():
            zipped.writestr(f"My bundle\\{path.name}", path.read_bytes())
            zipped.writestr(f"__MACOSX/My bundle/._{path.name}", b"")
    assert "fly" in accept_bundle(config, again)
    with replay(config.state, starter) as other:
        learn(other)
        assert (other.cards()[0].counts["fly"], roles(other.db)["fly"]) == (LATER_FLIES, "pest")


def test_frames_are_counted_while_it_learns_and_a_failure_is_told_and_mended(
    start_site, monkeypatch
):
    started, go_on, real = threading.Event(), threading.Event(), material.learn

    def stuck(*_):
        started.set()
        go_on.wait(60)
        raise MemoryError("no room")

    def states():
        return [one["state"] for one in site.messages("alerts") if "teaching" in one["condition"]]

    monkeypatch.setattr(material, "learn", stuck)
    monkeypatch.setattr("trapline.service.teacher._FIRST_PAUSE_S", 0.01)
    site = start_site()
    site.show(photo(INSECTS[:4]))
    requests.ask(site.config.state, "name", catches=site.catches(None), label="fly")
    assert started.wait(60)
    assert site.show(photo(INSECTS[:6])).quality == "ok"
    assert not states()
    monkeypatch.setattr(material, "learn", real)
    go_on.set()
    wait_until(lambda: states() == ["raised", "cleared"])
    with read_store(site.config.state) as db:
        assert [one.label for one in progress(db)] == ["fly"]
