"""`trapline teach` on drawn cards, whose flies the starter does not know."""

import json
import shutil

import cv2
import numpy as np
import pytest

from support.labelled_cards import write_cards
from trapline import BundleError, Counter
from trapline.bundle import STARTER, TAUGHT, load_bundle, sha256_of
from trapline.cli import main
from trapline.labels.teaching import gather_examples
from trapline.simulator.card import draw_card
from trapline.vision.teaching import lessons
from trapline.vision.teaching.bundles import taught_examples

INSECTS = {"fly": 9, "macrolophus": 3, "nesidiocoris": 3}


@pytest.fixture(scope="module")
def boxed(tmp_path_factory):
    """Two cards on which only the flies have boxes."""
    folder = tmp_path_factory.mktemp("boxed")
    (folder / "species.csv").write_text("label,name,role\nF,Shore fly,pest\n")
    return write_cards(folder, (3, 4), INSECTS, {"fly": "F"}.get, (960, 640))


@pytest.fixture(scope="module")
def taught(boxed, tmp_path_factory):
    out = tmp_path_factory.mktemp("taught")
    assert main(["teach", str(boxed), "--out", str(out)]) == 0
    return out


@pytest.fixture(scope="module")
def crops(boxed, tmp_path_factory):
    """The cards' insects as `count --crops` saves them, with the flies sorted into a folder."""
    folder = tmp_path_factory.mktemp("crops")
    assert main(["count", str(boxed), "--crops", str(folder)]) == 0
    (folder / "fly").mkdir()
    for path in list(folder.glob("unsorted/**/*.jpg")):
        if np.mean(cv2.imread(str(path))[..., 2] < 90) > 0.015:
            path.rename(folder / "fly" / path.name)
    assert len(list(folder.glob("fly/*"))) == 18
    return folder


def test_a_taught_species_is_counted_beside_the_model_s(trapline, taught, photos, card):
    done = trapline("count", photos, "--model", taught, "--json")
    none, dark, result = map(json.loads, done.out.splitlines())
    assert (result["counts"], result["abstentions"]) == ({**card.counts, "Shore fly": 2}, 0)
    assert {one["label"] for one in result["insects"] if one["by"] == "taught"} == {"Shore fly"}
    assert (none["counts"]["Shore fly"], dark["counts"]) == (0, None)
    assert load_bundle(taught).manifest.taught_species[0].role == "pest"


def test_sorted_pictures_are_a_test_unless_the_others_were_deleted(trapline, crops, card, tmp_path):
    data, out = shutil.copytree(crops, tmp_path / "data"), tmp_path / "bundle"
    (data / "unsorted").rename(tmp_path / "aside")
    assert "fly: Name at least 5 more of other" in trapline("teach", data, "--out", out).out
    result = Counter(out).count(card.pixels)
    assert result.counts == card.counts
    assert [one.guess for one in result.insects if one.label is None] == ["fly", "fly"]

    (tmp_path / "aside").rename(data / "unsorted")
    missed = min((data / "fly").iterdir())
    missed = missed.rename(data / "unsorted" / missed.name)
    said = trapline("teach", data, "--out", out).out
    assert f"no label: {missed}\n" in said
    assert Counter(out).count(card.pixels).counts == {**card.counts, "fly": 2}


def test_more_photos_join_a_sorting_folder_once(trapline, crops, boxed, photos, tmp_path):
    data = shutil.copytree(crops, tmp_path / "data")
    before = set(data.rglob("*.jpg"))
    assert "saved already" in trapline("count", boxed, min(photos.iterdir()), "--crops", data).err
    assert len(set(data.rglob("*.jpg")) - before) == 3


def test_the_command_says_how_many_insects_at_the_edge_get_no_picture(trapline, card, tmp_path):
    middles = sorted((one.box[0] + one.box[2]) / 2 for one in Counter().count(card.pixels).insects)
    cv2.imwrite(str(photo := tmp_path / "cut.png"), card.pixels[:, round(middles[0]) - 3 :])
    done = trapline("count", photo, "--json", "--crops", tmp_path / "out")
    lefts = [one["box"][0] for one in json.loads(done.out)["insects"]]
    cut = sum(left < 5 for left in lefts)
    assert f"no picture is saved of {cut} of its {len(lefts)} insects" in done.err
    assert len(list((tmp_path / "out").rglob("*.jpg"))) == len(lefts) - cut


def test_an_insect_that_the_edge_cuts_does_not_teach(boxed, model, tmp_path):
    data = shutil.copytree(boxed, tmp_path / "data")
    with (data / "boxes.csv").open("a") as table:
        table.write("\ncard3.jpg,F,-20,0,50,60")
    assert sum(bool(one.label) for one in gather_examples([data], model).examples) == 18


def test_pictures_with_any_amount_of_card_teach_and_add_to_a_taught_bundle(
    trapline, taught, tmp_path, card
):
    drawn = draw_card({"nesidiocoris": 12}, seed=5, size=(960, 640))
    for number, one in enumerate(drawn.insects):
        (folder := tmp_path / "data/bug").mkdir(parents=True, exist_ok=True)
        picture = cv2.getRectSubPix(drawn.pixels, (150, 130), (one.x + 6, one.y))
        cv2.imwrite(str(folder / f"{number}.png"), picture)
    more = shutil.copytree(taught, tmp_path / "more")
    done = trapline("teach", tmp_path / "data", "--model", more, "--out", more)
    assert done.status == 0
    counts = Counter(tmp_path / "more").count(card.pixels).counts
    assert counts == {**card.counts, "nesidiocoris": 0, "bug": 1, "Shore fly": 2}
    assert not any("data" in one.group for one in taught_examples(load_bundle(tmp_path / "more")))


def test_a_later_release_learns_the_bundle_again(taught, card, monkeypatch):
    monkeypatch.setattr(lessons, "features_id", lambda: "another network")
    assert Counter(taught).count(card.pixels).counts["Shore fly"] == 2


def test_only_a_taught_bundle_has_the_new_format(taught):
    plain, manifest = load_bundle(STARTER).manifest, load_bundle(taught).manifest
    assert "taught" not in json.loads(plain.model_dump_json())
    assert (plain.format_version, manifest.format_version) == (2, 3)
    assert manifest.model_id != plain.model_id


def test_a_taught_bundle_installs_and_is_shown(trapline, taught, tmp_path):
    done = trapline("model", "install", taught, "--state", tmp_path)
    assert "Taught: Shore fly (pest, counted)" in done.out


def test_damaged_lessons_are_refused(taught, tmp_path):
    bundle = shutil.copytree(taught, tmp_path / "bundle")
    before = sha256_of(bundle / TAUGHT)
    (bundle / TAUGHT).write_bytes(b"something else")
    with pytest.raises(BundleError, match="checksum"):
        Counter(bundle)
    manifest = bundle / "manifest.json"
    manifest.write_text(manifest.read_text().replace(before, sha256_of(bundle / TAUGHT)))
    with pytest.raises(BundleError, match="teach the bundle again"):
        Counter(bundle)


def test_wrong_usage_is_told_and_nothing_is_written_over(
    trapline, boxed, crops, taught, photos, tmp_path
):
    before = sorted(photos.iterdir())
    for arguments, said in (
        (("teach", photos, "--out", tmp_path / "new"), "--crops DIR"),
        (("teach", boxed, "--out", photos), "holds something else"),
        (("teach", boxed, "--out", boxed / "bundle"), "never written to"),
        (("teach", crops, "--out", taught), f"add `--model {taught}`"),
        (("teach", crops / "fly", "--out", tmp_path / "new"), f"give {crops},"),
        (("teach", boxed / "boxes.csv", "--out", tmp_path / "new"), "give the folder"),
        (("count", boxed, "--crops", photos), "holds something already"),
    ):
        done = trapline(*arguments)
        assert (done.status, said in done.err) == (2, True), done.err
    assert (sorted(photos.iterdir()), (tmp_path / "new").exists()) == (before, False)
