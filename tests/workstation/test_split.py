import shutil

import cv2
import numpy as np
import pytest

from support.labelled_cards import write_cards
from trapline.errors import ConfigError
from trapline.labels.folder import read_folder
from trapline.labels.photos import DataError, LabelledPhoto, Mark
from trapline.labels.species import species_files
from trapline_training.data.groups import correlated, near_duplicates
from trapline_training.data.labels import Vocabulary, with_species
from trapline_training.data.patterns import same_patterns
from trapline_training.data.species_file import with_species_files
from trapline_training.data.split import classes_of, split
from trapline_training.recipe import Recipe


@pytest.fixture
def photo_of(tmp_path):
    rng = np.random.default_rng(0)

    def make(name, *labels):
        cv2.imwrite(str(tmp_path / name), rng.integers(0, 255, (64, 64), np.uint8))
        corners = rng.uniform(0, 56, (len(labels), 2))
        marks = map(Mark, labels, np.hstack([corners, corners + 8]))
        return LabelledPhoto(tmp_path / name, tuple(marks), tmp_path)

    return make


def parts_of(photos, **settings):
    parts = split(photos, with_species(Recipe(**settings), photos))
    return parts.training, parts.calibration, parts.test


@pytest.mark.parametrize("seed", range(8))
def test_a_split_keeps_cameras_whole_and_the_only_card_of_a_species_in_training(photo_of, seed):
    photos = [photo_of(f"cam{n // 2}.{n}.jpg", "WF", "insect") for n in range(10)]
    photos.append(photo_of("rare.jpg", "NC"))
    for leave_out in ((), ("cam0.0*",)):
        parts = parts_of(photos, seed=seed, leave_out=leave_out)
        groups = [{photo.group for photo in part} for part in parts]
        assert all(groups)
        assert sum(map(len, groups)) == 6
        assert "rare" in groups[0]
    assert groups[2] == {"cam0"}


@pytest.mark.parametrize("seed", range(4))
def test_each_part_gets_its_share_of_a_scarce_species(photo_of, seed):
    photos = [photo_of(f"{n}.jpg", "WF" if n >= 5 else "NC") for n in range(40)]
    vocabulary = Vocabulary(with_species(Recipe(), photos))
    sizes = [classes_of(part, vocabulary) for part in parts_of(photos, seed=seed)]
    assert sizes == [{"WF": 21, "NC": 3}, {"WF": 7, "NC": 1}, {"WF": 7, "NC": 1}]


def test_a_card_photographed_again_under_another_name_stays_with_its_twin(tmp_path):
    folder = write_cards(tmp_path, range(6), {"whitefly": 12}, str)
    shutil.copy(folder / "card0.jpg", folder / "again.jpg")
    rows = [row for row in (folder / "boxes.csv").read_text().split() if "card0" in row]
    # Two of its insects are gone.
    with (folder / "boxes.csv").open("a") as table:
        table.writelines("\n" + row.replace("card0", "again") for row in rows[2:])
    photos = read_folder(folder)
    assert near_duplicates(photos) == [(0, 1)]
    for seed in range(6):
        assert any({*photos[:2]} <= {*part} for part in parts_of(photos, seed=seed))


@pytest.mark.parametrize("seed", range(6))
def test_a_card_that_was_moved_between_two_photos_is_known_by_its_insects(seed, tmp_path):
    def photo(name, spots, length):
        cv2.imwrite(str(tmp_path / name), np.zeros((4000, 4000), np.uint8))
        middles = np.column_stack([spots.real, spots.imag]) + rng.normal(0, 2, (len(spots), 2))
        boxes = np.hstack([middles - length / 2, middles + length / 2])
        return LabelledPhoto(tmp_path / name, tuple(Mark("WF", box) for box in boxes), tmp_path)

    rng, middle = np.random.default_rng(seed), 2000 + 2000j
    first, *others = rng.uniform(-900, 900, (4, 40, 2)) @ (1, 1j)
    # It is turned, further away and a little tilted. Some insects are gone, and others are new.
    later = np.concatenate([first[4:], others.pop()[:6]])
    later = 0.8 * np.exp(2j * np.pi * rng.random()) * later / (1 + later.real / 20_000)
    cards = [(first, 40), ((later.conj() if seed % 2 else later) + 300, 32)]
    cards += [(other, 40) for other in others]
    photos = [photo(f"{n}.jpg", spots + middle, length) for n, (spots, length) in enumerate(cards)]
    assert near_duplicates(photos) == [(0, 1)]


def test_insects_in_heaps_or_on_one_spot_link_no_cards():
    rng = np.random.default_rng(0)
    heaps = [rng.normal(500, spread, (n, 2)) for spread in (0, 5, 60) for n in (0, 9, 30, 30, 400)]
    assert same_patterns([np.hstack([spots - 20, spots + 20]) for spots in heaps]) == set()


@pytest.mark.parametrize(("cells", "insects"), [((6, 4), 15), ((9, 5), 20), ((12, 8), 50)])
def test_insects_in_rows_link_no_cards(cells, insects):
    rng, grid = np.random.default_rng(0), 130 * np.argwhere(np.ones(cells))
    cards = [rng.choice(grid, insects, False) + rng.normal(0, 4, (insects, 2)) for _ in range(20)]
    assert same_patterns([np.hstack([spots - 50, spots + 50]) for spots in cards]) == set()


def test_a_mirrored_and_shrunk_copy_of_a_test_picture_is_not_trained_on(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("train/a/1", "train/a/2", "val/a/3", "test/a/4"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = cv2.resize(rng.integers(0, 255, (12, 12, 3), np.uint8), (128, 128))
        cv2.imwrite(f"{tmp_path / name}.jpg", pixels)
    cv2.imwrite(f"{tmp_path}/train/a/5.jpg", cv2.resize(pixels[:, ::-1], (90, 90)))
    names = [[photo.path.stem for photo in part] for part in parts_of(read_folder(tmp_path))]
    assert names == [["1", "2"], ["3"], ["4", "5"]]


def test_what_an_earlier_run_trained_on_cannot_become_a_test(photo_of):
    photos = [photo_of(f"{n}.jpg", "WF") for n in range(5)]
    with pytest.raises(ConfigError, match="trained the earlier run"):
        split(photos, with_species(Recipe(leave_out=("0.*",)), photos), {photos[0].path: "train"})


@pytest.mark.parametrize("least", [0.7, 0.97])
def test_the_binned_search_finds_the_twins_in_a_large_set(least):
    rows, noise = np.random.default_rng(0).standard_normal((2, 3000, 200), np.float32)
    twins = rows + noise * 0.7 * np.tan(np.arccos(least))
    unit = (one / np.linalg.norm(one, axis=1, keepdims=True) for one in (rows, twins))
    assert correlated(*unit, least) == {(row, row) for row in range(3000)}


def test_a_misspelt_label_is_refused(photo_of):
    with pytest.raises(ConfigError, match="Wf"):
        with_species(Recipe(species={"WF": {"label": "whitefly"}}), [photo_of("a.jpg", "Wf")])
    for labels in (("white fly", "Whitefly"), ("WF", "Insect")):
        with pytest.raises(DataError, match="spelling"):
            with_species(Recipe(), [photo_of("a.jpg", *labels)])


def test_labels_of_one_species_add_up_and_may_not_disagree():
    full = {"label": "whitefly", "role": "pest", "taxonomy": ("Hemiptera",)}
    (species,) = Vocabulary(Recipe(species={"WF": full, "wfly": {"label": "whitefly"}})).species
    assert species.model_dump() == full
    with pytest.raises(ConfigError, match="both pest and beneficial"):
        Vocabulary(Recipe(species={"WF": full, "wfly": {**full, "role": "beneficial"}}))


def test_a_species_file_gives_names_roles_and_taxonomy(tmp_path):
    rows = "Label;Name;Role;Order;Family\nWF;whitefly;Pest;Hemiptera;Aleyrodidae\nfly;;other\nMR"
    (tmp_path / "Species.csv").write_text(rows, encoding="utf-8-sig")
    recipe = with_species_files(Recipe(), species_files([tmp_path]))
    assert [tuple(one.model_dump().values()) for one in recipe.species.values()] == [
        ("whitefly", "pest", ("Hemiptera", "Aleyrodidae")),
        ("MR", "unspecified", ()),
    ]
    assert "fly" in recipe.stranger_labels


@pytest.mark.parametrize("top", ["", "sep=;\n", "Our species\n\n"])
def test_species_and_taxa_that_differ_in_capitals_are_one(tmp_path, top):
    rows = "label;name;family;genus\nMR;Mirid;Miridae;NA\nM2;mirid;MIRIDAE\nNC;nesi;miridae;-"
    (tmp_path / "species.csv").write_text(top + rows)
    configured = Recipe(species={"X": {"label": "NESI"}})
    species = Vocabulary(with_species_files(configured, species_files([tmp_path]))).species
    assert [(one.label, one.taxonomy) for one in species] == [
        ("NESI", ("Miridae",)),
        ("Mirid", ("Miridae",)),
    ]


def test_a_config_may_spell_an_accent_in_either_way(photo_of):
    recipe = with_species_files(Recipe(stranger_labels=("Ka\u0308fer",)), [])
    assert list(with_species(recipe, [photo_of("a.jpg", "WF", "K\u00e4fer")]).species) == ["WF"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label,rolle\nWF,pest", "rolle"),
        ("label,role\nWF,bad", "line 2"),
        ("label\na\na", "line 3"),
        ("label,name\nWF,#REF!", "line 2: #REF!"),
        ('label,notes\na,"5 mm\nb,', "line 2 has a quotation mark"),
        ("label,role,role\na,pest,other", "'role' twice"),
        ("aphid,pest\nlabel,role\nthrips,pest", "line 1 is above"),
    ],
)
def test_a_wrong_species_file_is_refused(tmp_path, text, cause):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(ConfigError, match=cause):
        with_species_files(Recipe(), [], tmp_path / "mine.csv")
