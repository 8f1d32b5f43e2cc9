"""Every change in Review can be undone exactly, and none overwrites a colleague's unseen."""

import random

import pytest

from support.reviewer import edit_at_random
from support.scenes import photo, scatter
from trapline.errors import ChangeError
from trapline.ledger.edits import Editor
from trapline.store.edits import latest_edits
from trapline.store.species import roles
from trapline.store.verdicts import OTHER, verdicts_of

INSECTS = scatter(12)


@pytest.fixture
def editor(trap):
    trap.db.execute("PRAGMA synchronous = OFF")
    trap.show(photo(INSECTS[:4]))
    trap.show(photo(INSECTS))
    return Editor(trap.db, trap.outbox)


def strangers(trap):
    return [id_ for id_, insect in trap.on_card.items() if insect.label is None]


def names(trap, catches):
    return [one.name for one in verdicts_of(trap.db, catches).values()]


def undo_last(trap, editor, author=None):
    return editor.undo(latest_edits(trap.db, 1, author)[0].id)


def everything(db):
    tables = ("catches", "corrections", "crops", "skips", "rejections")
    rows = {name: sorted(db[name].rows, key=lambda row: [*row.values()][:2]) for name in tables}
    return rows, db.execute("SELECT rowid, * FROM species").fetchall()


def test_undoing_any_changes_passes_back_through_the_very_same_states(trap, editor):
    rng, states = random.Random(1), []
    while len(states) < 60:
        before, edits = everything(trap.db), trap.db["edits"].count
        edit_at_random(trap.db, trap.outbox, rng)
        if trap.db["edits"].count > edits:
            states.append(before)
        else:
            assert everything(trap.db) == before
    done = {edit.summary.split()[0] for edit in latest_edits(trap.db, 60)}
    assert {"Named", "Turned", "Skipped", "Left", "Added", "Renamed", "Merged", "The"} <= done
    for before in reversed(states):
        assert "changed since" not in undo_last(trap, editor)
        assert everything(trap.db) == before


def test_a_stale_page_changes_nothing_unless_the_colleague_agrees(trap, editor):
    flies = strangers(trap)
    stale = {"catches": flies, "seen": dict.fromkeys(flies, "")}
    editor.do("name", "ann", catches=flies[:1], label="thrips")
    for action, details in (
        ("name", {"label": "gnat"}),
        ("skip", {}),
        ("take_back", {}),
        ("reject", {"label": "thrips"}),
    ):
        with pytest.raises(ChangeError, match=r"1 of these .* thrips"), trap.db.atomic():
            editor.do(action, "bob", **stale, **details)
    assert (names(trap, flies), "gnat" in roles(trap.db)) == (["thrips", None, None], False)
    assert editor.do("name", "bob", **stale, label="Thrips") == "Named 2: thrips."
    editor.do("set_role", "ann", label="thrips", role="pest")
    with pytest.raises(ChangeError, match="had been made a pest"):
        editor.do("set_role", "bob", label="thrips", role="beneficial", seen="unspecified")


def test_an_undo_gives_an_earlier_name_back_and_leaves_a_later_one(trap, editor):
    flies = strangers(trap)
    editor.do("name", "ann", catches=flies, label="thrips", role="pest")
    editor.do("name", "bob", catches=flies, label="gnat")
    editor.do("name", "ann", catches=flies[:1], label=OTHER)
    (edit,) = latest_edits(trap.db, 1, "bob")
    assert editor.undo(edit.id) == "Undone: Named 3: gnat. 1 changed since, and stay so."
    assert names(trap, flies) == [OTHER, "thrips", "thrips"]
    assert list(roles(trap.db).items())[3:] == [("thrips", "pest")]
    with pytest.raises(ChangeError, match="undone already"):
        editor.undo(edit.id)


def test_a_naming_is_undone_through_a_later_renaming(trap, editor):
    flies, before = strangers(trap), everything(trap.db)
    editor.do("name", catches=flies, label="thrps")
    editor.do("rename", label="thrps", to="thrips")
    renaming, naming = latest_edits(trap.db, 2)
    assert editor.undo(naming.id) == "Undone: Named 3: thrps."
    assert everything(trap.db) == before
    editor.undo(renaming.id)
    assert everything(trap.db) == before


def test_undoing_a_renaming_takes_later_names_along_and_they_can_still_be_undone(trap, editor):
    flies = strangers(trap)
    editor.do("name", catches=flies[:1], label="thrips", role="pest")
    editor.do("rename", label="thrips", to="WFT")
    editor.do("name", catches=flies[1:], label="WFT")
    editor.undo(latest_edits(trap.db, 2)[1].id)
    assert names(trap, flies) == ["thrips"] * 3
    assert list(roles(trap.db).items())[3:] == [("thrips", "pest")]
    undo_last(trap, editor)
    assert names(trap, flies) == ["thrips", None, None]


def test_an_undo_that_would_do_nothing_is_refused_and_stays_on_the_list(trap, editor):
    flies, before = strangers(trap), everything(trap.db)
    editor.do("name", catches=flies, label="thrips")
    editor.do("set_role", label="thrips", role="pest")
    editor.do("rename", label="thrips", to="WFT")
    editor.do("merge", label="WFT", into="whitefly")
    edits = latest_edits(trap.db, 9)
    for edit in edits[1:]:
        with pytest.raises(ChangeError, match="nothing was undone"), trap.db.atomic():
            editor.undo(edit.id)
    for edit in edits:
        assert editor.undo(edit.id) == f"Undone: {edit.summary}"
    assert everything(trap.db) == before


def test_a_species_is_renamed_merged_and_given_a_role_as_a_whole(trap, editor):
    flies = strangers(trap)
    editor.do("name", catches=flies[:2], label="bradysia", role="pest")
    editor.do("name", catches=flies[2:], label="gnat")
    editor.do("rename", label="bradysia", to="Bradysia")
    editor.do("rename", label="Bradysia", to="Bradysia sp.")
    assert list(roles(trap.db).items())[3:] == [("Bradysia sp.", "pest"), ("gnat", "unspecified")]
    for details, reason in (
        ({"label": "gnat", "to": "bradysia  SP"}, "merge them"),
        ({"label": "gnat", "to": "Not an insect"}, "merge them"),
        ({"label": "bradysia", "to": "fly"}, "may have been renamed"),
        ({"label": "whitefly", "to": "fly"}, "a model gives"),
    ):
        with pytest.raises(ChangeError, match=reason):
            editor.do("rename", **details)
    editor.do("merge", label="Bradysia sp.", into="gnat")
    assert (trap.cards()[0].counts["gnat"], roles(trap.db)["gnat"]) == (3, "pest")
    editor.do("set_role", label="macrolophus", role="pest")
    trap.restart()
    assert roles(trap.db)["macrolophus"] == "pest"
    assert "Bradysia sp." not in f"{roles(trap.db)} {trap.cards()}"
