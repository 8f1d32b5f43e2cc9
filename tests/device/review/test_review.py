"""A person's names: in the totals, over MQTT, and as a set to train on."""

import io
import re
import zipfile

import cv2
import jsonschema
import numpy as np
import pytest
import tomli

from support.replay import total
from support.scenes import photo, scatter
from support.teaching import learn
from trapline.bundle import Species
from trapline.errors import ChangeError
from trapline.labels.folder import read_folder
from trapline.labels.species import species_rows
from trapline.ledger.changes import CardChanges
from trapline.ledger.corrections import Corrections
from trapline.ledger.labels import resolve_label
from trapline.ledger.requests import ask
from trapline.messages.schemas import schemas
from trapline.review.rounds import begin_round
from trapline.store.crops import drop_oldest_crops
from trapline.store.database import open_store
from trapline.store.piles import Pile, pile_sizes
from trapline.store.species import learn_species, roles
from trapline.store.verdicts import OTHER

INSECTS = scatter(9, kinds=("nesidiocoris", "nesidiocoris", "nesidiocoris", "fly"))


@pytest.fixture
def site(start_site):
    """Two flies: one was already there, and one came yesterday."""
    site = start_site()
    site.show(photo(INSECTS[:4]), days_ago=2)
    site.show(photo(INSECTS[:8]), days_ago=1)
    return site


def test_a_new_species_moves_the_totals_on_its_own_day_and_is_published(site):
    flies = site.catches(None)
    assert site.name(flies, "", new_label=" Shore  fly", role="pest").status_code == 303
    (card,) = site.cards()
    assert (card.counts["Shore fly"], card.abstentions) == (2, 0)
    assert (card.days[1].counts["Shore fly"], card.days[1].abstentions) == (1, 0)

    message = site.messages("catches")[-1]
    jsonschema.validate(message, schemas()["catches.json"])
    assert message["card_total"] == {"counts": card.counts, "abstentions": 0}
    rows = message["revisions"]
    assert {row["catch_id"] for row in rows} == set(flies)
    assert sorted(row["already_there"] for row in rows) == [False, True]
    said = {(row["by"], row["label"], row["old_abstention"]) for row in rows}
    assert said == {("person", "Shore fly", "unfamiliar")}

    # The model has never looked for it, so today has no zero.
    counts = site.show(photo(INSECTS[:8]))
    assert (counts.on_card["Shore fly"], counts.lifetime.counts["Shore fly"]) == (2, 1)
    assert "Shore fly" not in counts.new
    days = [line.split(",") for line in site.client.get("/trend/days.csv").text.splitlines()]
    assert [day[days[0].index("Shore fly")] for day in days[-2:]] == ["1", ""]


def test_the_model_never_overrules_a_person_and_its_answer_can_be_restored(site):
    # Its name has had one view, and would still be open.
    bug = site.catches("nesidiocoris")[-1]
    site.name([bug], "thrps")
    site.name([bug], "MACROLOPHUS")
    for _ in range(3):
        assert site.show(photo(INSECTS[:8])).on_card["macrolophus"] == 1
    assert ("thrps",) not in site.rows("SELECT label FROM species")
    assert "The model said nesidiocoris" in site.client.get(f"/review/catch/{bug}").text

    site.client.post(f"/review/catch/{bug}", data={"take_back": 1})
    steps = [row for message in site.messages("catches") for row in message["revisions"]]
    assert [(row["old_label"], row["label"], row["model_label"]) for row in steps] == [
        ("nesidiocoris", "thrps", "nesidiocoris"),
        ("thrps", "macrolophus", "nesidiocoris"),
        ("macrolophus", "nesidiocoris", "nesidiocoris"),
    ]
    assert site.cards()[0].counts == {"whitefly": 0, "macrolophus": 0, "nesidiocoris": 6}


def test_what_is_not_an_insect_leaves_every_total_and_is_not_counted_again(site):
    flies = site.catches(None)
    site.name(flies, "debris")
    assert [row["dismissed"] for row in site.messages("catches")[-1]["revisions"]] == [True, True]
    counts = site.show(photo(INSECTS))
    assert [total(counts, which) for which in ("new", "on_card", "card_total")] == [1, 7, 7]
    assert counts.lifetime.abstentions == 0
    assert "debris" not in f"{counts} {site.cards()} {site.client.get('/').text}"
    site.client.post("/review", data={"catch": flies, "take_back": 1})
    assert site.cards()[0].abstentions == 2


def test_another_insect_stays_unnamed_even_under_a_clearer_view_and_leaves_the_pile(trap):
    def hazy(pixels, _rng):
        return cv2.addWeighted(pixels, 0.6, cv2.blur(pixels, (99, 99)), 0.4, 0)

    trap.show(photo(INSECTS[:8], hazy))
    catches = list(trap.on_card)
    Corrections(trap.db, trap.outbox).name(catches, "Other  Insect")
    trap.restart()
    for _ in range(4):
        counts = trap.show(photo(INSECTS[:8]))
    assert {trap.on_card[one].label for one in catches} == {None}
    assert counts.abstentions.on_card >= len(catches) >= 4
    assert pile_sizes(trap.db)[Pile("person", OTHER)] == len(catches)
    assert not set(catches) & set(begin_round(trap.db, Pile("unnamed"), None).page_numbers)


def test_a_refused_request_changes_nothing_and_stops_nothing(site):
    before, flies = site.messages("catches"), site.catches(None)
    for answer, reason in (
        (site.name(flies, "", new_label="=a"), "would run it"),
        (site.name([*flies, "gone"], "thrips"), "not all in the ledger"),
        (site.name([], "thrips"), "no picture is ticked"),
        (site.name(flies, "thrips", label_is_known=1), "renamed or merged elsewhere"),
        (site.name(flies, "thrips", role="friend"), "role is one of"),
        (site.client.post("/trend/notes", data={"date": "2027-02-30", "text": "x"}), "not a date"),
        (site.client.post("/trend/notes", data={"text": " "}), "a note has"),
    ):
        assert (answer.status_code, reason in answer.text) == (400, True)
    with pytest.raises(ChangeError, match="its log says why"):
        ask(site.config.state, "name", nonsense=1)
    assert site.messages("catches") == before
    assert len(site.rows("SELECT * FROM species")) == 3
    odd_piles = (f"/review?page=99&pile={kind}:%27&card=%22" for kind in ("person", "guess", "x"))
    for path in ("/trend?days=-9", "/trend?days=x", *odd_piles):
        assert site.client.get(path).status_code == 200


def test_the_export_is_a_folder_a_class_and_follows_later_changes(site, trapline, tmp_path):
    out, (fly, other) = tmp_path / "reviewed", site.catches(None)
    command = ["review", "--state", site.config.state, "--out"]
    card_id = site.cards()[0].card_id
    site.name([fly, other], "Thrps", role="pest")
    assert trapline(*command, out).status == 0
    site.client.post("/review/species?label=Thrps", data={"to": "thrips"})
    assert trapline(*command, out).status == 0
    (out / "thrips/another-trap.1.jpg").touch()
    site.name([other], "debris")
    assert trapline(*command, out).status == 0
    ours = [
        "crops.toml",
        f"debris/{card_id}.{other}.jpg",
        f"thrips/{card_id}.{fly}.jpg",
        "species.csv",
    ]
    assert (out / "species.csv").read_text() == "label,name,role\nthrips,thrips,pest\n"
    found = {str(path.relative_to(out)) for path in out.rglob("*") if path.is_file()}
    assert found == {*ours, "thrips/another-trap.1.jpg"}
    archive = zipfile.ZipFile(io.BytesIO(site.client.get("/review/reviewed.zip").data))
    assert {name: archive.read(name) for name in archive.namelist()} == {
        f"reviewed/{name}": (out / name).read_bytes() for name in ours
    }

    picture, margin = cv2.imread(str(out / ours[2])), tomli.loads((out / ours[0]).read_text())
    box = next(one["box"] for one in site.messages("abstentions") if one["catch_id"] == fly)
    side = margin["margin"] * max(box[2] - box[0], box[3] - box[1])
    assert picture.shape[:2] == pytest.approx((side, side), abs=4)
    assert np.argwhere(picture[..., 2] < 100).mean(axis=0) == pytest.approx(side / 2, rel=0.2)
    assert "holds something else" in trapline(*command, tmp_path).err


def test_any_name_gets_a_folder_of_its_own_and_comes_back_as_typed(site, trapline, tmp_path):
    names = ["Bradysia sp.", "../a/b", "..%2Fa%2Fb", "NUL", "test", '#<b> "x"?', "other insect"]
    *catches, _ = (id_ for (id_,) in site.rows("SELECT id FROM catches"))
    for catch, name in zip(catches, names, strict=True):
        assert site.name([catch], name, role="pest").status_code == 303
    assert trapline("review", "--state", site.config.state, "--out", tmp_path / "out").status == 0
    meaning = {label: one for label, _, one in species_rows(tmp_path / "out/species.csv")}
    labels = {
        one.path.name.split(".")[1]: one.marks[0].label for one in read_folder(tmp_path / "out")
    }
    *species, other = (labels[catch] for catch in catches)
    assert [meaning[label] for label in species] == [
        Species(label=n, role="pest") for n in names[:-1]
    ]
    assert (other, len(labels)) == ("other_insect", 7)
    assert not any(re.search(r'[/\\<>:"|?*]|^\.|\.$|^NUL$', label) for label in species)


@pytest.mark.parametrize(
    "label", ["", " ", "..", "a\0", "a\u202e", "=1+1", "a; -1", "x" * 61, "All"]
)
def test_a_label_that_would_not_stay_text_is_refused(tmp_path, label):
    with open_store(tmp_path) as db:
        with pytest.raises(ChangeError, match="species' name"):
            resolve_label(db, label, "pest")
        assert roles(db) == {}


def test_a_name_given_on_a_card_that_was_never_one_survives_the_undo(trap):
    trap.show(photo(INSECTS[:8]))
    trap.ledger.declare_card()
    trap.show(photo(INSECTS[:8]))
    flies = [id_ for id_, insect in trap.on_card.items() if insect.abstention]
    Corrections(trap.db, trap.outbox).name(flies, "fly")
    CardChanges(trap.db, trap.outbox).undo()
    (card,) = trap.cards()
    assert (card.counts["fly"], card.abstentions) == (2, 0)


def test_look_alikes_lie_together_and_named_crops_outlast_the_rest(trap):
    trap.show(photo(scatter(12)))
    kinds = {id_: insect.label for id_, insect in trap.on_card.items()}
    Corrections(trap.db, trap.outbox).name(list(kinds), "mixed")
    learn(trap)
    (groups,) = begin_round(trap.db, Pile("person", "mixed"), None).pages
    assert [len({kinds[one] for one in group.catch_ids}) for group in groups] == [1] * len(groups)
    assert sum(len(group.catch_ids) for group in groups) == 12
    assert len(groups) <= 5

    first, *rest = kinds
    Corrections(trap.db, trap.outbox).take_back(rest)
    for also_abstentions, left in (
        (False, {first, *(i for i in rest if not kinds[i])}),
        (True, {first}),
    ):
        drop_oldest_crops(trap.db, also_abstentions)
        assert {id_ for (id_,) in trap.db.execute("SELECT catch_id FROM crops")} == left


def test_a_persons_species_takes_a_later_models_spelling(trap):
    trap.show(photo(INSECTS[:4]))
    (fly,) = (id_ for id_, insect in trap.on_card.items() if insect.label is None)
    corrections = Corrections(trap.db, trap.outbox)
    corrections.name([fly], "Shore Fly", "pest")
    trap.db.execute("""INSERT INTO models VALUES ('later', '["shore fly"]')""")
    learn_species(trap.db, [Species(label="shore fly")])
    for _ in range(2):
        trap.ledger.use(trap.ledger.model)
    assert list(roles(trap.db).items())[3:] == [("shore fly", "pest")]
    (card,) = trap.cards()
    assert card.counts["shore fly"] == 1
    steps = [row for message in trap.messages("catches") for row in message["revisions"]]
    assert [(row["old_label"], row["label"]) for row in steps[1:]] == [("Shore Fly", "shore fly")]
    assert corrections.take_back([fly]).startswith("Left 1")


def test_species_of_one_role_have_marks_of_their_own(site):
    site.name(site.catches(None), "", new_label="thrips", role="pest")
    page = site.client.get("/").text
    marks = re.findall(r'class="mark (\w+) (species-\d)"', page)
    assert [role for role, _ in marks].count("pest") == 3
    assert len({colour for _, colour in marks}) == 4
    assert f'["thrips", "pest", "{marks[2][1]}"]' in page
