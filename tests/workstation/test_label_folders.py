"""Labels find their photos, and folders are read as cards or as classes."""

from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from support.label_files import EDGE_FILE, coco, cvat, table, write
from trapline.labels import pairing
from trapline.labels.folder import read_folder, survey_folder
from trapline.labels.photos import DataError, Shot
from trapline.vision.photo import read_photo


@pytest.mark.parametrize(
    ("named", "photo", "is_paired"),
    [
        ("0a1b2c3d__card%20%C3%A9.txt", "card \u00e9.jpg", True),
        ("/data/upload/1/0a1b2c3d-card_1.jpg", "card (1).jpg", True),
        ("/data/local-files/?d=card%201.jpg", "card 1.jpg", True),
        ("card 1.jpg", "0a1b2c3d__card%201.jpg", True),
        ("20260601-a.txt", "20260602-a.jpg", False),
    ],
)
def test_names_that_an_upload_changed(named, photo, is_paired):
    assert bool(pairing.Album([Path(photo)]).find([named], Path("x.json"))) == is_paired


def test_edge_impulse_s_tags_leave_class_folders_as_classes(tmp_path):
    files = [{**EDGE_FILE, "path": f"{name}/1.jpg"} for name in "ab"]
    write(
        tmp_path, {"a/1.jpg": None, "b/1.jpg": None, "info.labels": {"version": 1, "files": files}}
    )
    assert survey_folder(tmp_path).boxes == {"a": 1, "b": 1}


@pytest.mark.parametrize("layout", ["{kind}/{part}", "{part}/{kind}"])
def test_photos_of_one_name_each_get_their_own_labels(tmp_path, layout):
    for part, text in (("train", "0 .5 .5 .1 .1"), ("val", "")):
        images, labels = (layout.format(kind=kind, part=part) for kind in ("images", "labels"))
        write(tmp_path, {f"{images}/1.jpg": None, f"{labels}/1.txt": text})
    assert [len(photo.marks) for photo in read_folder(tmp_path)] == [1, 0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"x/a.jpg": None, "x/a.txt": "", "y/a.txt": "0 .5 .5 .1 .1"}, "photo of one is missing"),
        ({"a.jpg": None, "a.txt": "", "classes.txt": "a", "d.yaml": "names: [b]"}, "differently"),
        ({"x/a/1.jpg": None, "y/a/1.jpg": None}, "subfolders of their own"),
        ({"x/1.jpg": None, "y/2.jpg": None, "via.json": {}}, "no known label format"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(tmp_path, files, cause):
    write(tmp_path, files)
    with pytest.raises(DataError, match=cause):
        read_folder(tmp_path)


@pytest.mark.parametrize("wrapper", ["images", "zip/set/training"])
def test_classes_are_found_inside_other_folders(tmp_path, wrapper):
    write(tmp_path, dict.fromkeys(f"{wrapper}/{name}/{name}.1.jpg" for name in "ab"))
    assert survey_folder(tmp_path).boxes == {"a": 1, "b": 1}


def test_a_label_file_that_could_mean_two_photos_is_refused(tmp_path):
    write(tmp_path, {"x/a.jpg": None, "y/a.jpg": None, **coco(bbox=[1, 1, 5, 5])})
    with pytest.raises(DataError, match="could be"):
        read_folder(tmp_path)


@pytest.mark.parametrize("orientation", [3, 6, 8])
@pytest.mark.parametrize("drawn_on", ["stored", "upright"])
def test_with_no_size_recorded_the_pixels_say_how_boxes_were_drawn(tmp_path, orientation, drawn_on):
    stored = np.full((60, 100, 3), 30, np.uint8)
    stored[10:20, 70:80] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif.tobytes())
    upright = read_photo(tmp_path / "a.png")
    seen = stored if drawn_on == "stored" else upright
    y, x = (np.argwhere(seen[..., 0] == 255).mean(axis=0) + 0.5) / seen.shape[:2]
    (tmp_path / "a.txt").write_text(f"0 {x} {y} {14 / seen.shape[1]} {14 / seen.shape[0]}")
    left, top, right, bottom = read_folder(tmp_path)[0].marks[0].box.round().astype(int)
    assert (upright[top:bottom, left:right, 0] == 255).sum() == 100


def test_a_recorded_size_that_the_boxes_overflow_is_ignored(tmp_path):
    shape = '<box label="WF" xtl="120" ytl="10" xbr="160" ybr="40"/>'
    write(tmp_path, {"a.jpg": None, "a.xml": cvat(shape)["annotations.xml"].replace("00", "0")})
    assert read_folder(tmp_path)[0].marks[0].box.tolist() == [120, 10, 160, 40]


def test_folders_are_classes_and_keep_their_split(tmp_path):
    names = ["train/aphid/1.jpg", "train/thrips/1.jpg", "valid/aphid/1.jpg"]
    write(tmp_path, {**dict.fromkeys(names), "LICENSE": "MIT"})
    photos = read_folder(tmp_path)
    assert [(one.part, one.marks[0].label) for one in photos] == [
        ("train", "aphid"),
        ("train", "thrips"),
        ("val", "aphid"),
    ]
    assert len({photo.group for photo in photos}) == 3
    (tmp_path / "crops.toml").write_text("margin = 2")
    photo = read_folder(tmp_path)[0]
    assert (photo.shot, photo.marks[0].box.tolist()) == (Shot.CROP, [50, 25, 150, 75])


def test_large_photos_in_subfolders_are_not_guessed_at(tmp_path):
    for name in ("north", "south"):
        (tmp_path / name).mkdir()
        cv2.imwrite(str(tmp_path / name / "a.jpg"), np.zeros((1500, 2000), np.uint8))
    with pytest.raises(DataError, match=r"crops\.toml"):
        read_folder(tmp_path)
    assert read_folder(tmp_path / "north")[0].shot is Shot.BARE_CARD


def test_pairing_does_not_compare_each_label_file_with_every_namesake(monkeypatch):
    homes = [Path(f"set/camera{number}") for number in range(300)]
    album = pairing.Album([home / "images/1.jpg" for home in homes])
    monkeypatch.setattr(pairing, "_downwards", looks := Mock(wraps=pairing._downwards))
    for home in homes:
        assert album.find(["1"], home / "labels/1.txt") == home / "images/1.jpg"
    assert looks.call_count < 10 * len(homes)


def test_a_box_that_one_file_repeats_is_reported_and_used_once(tmp_path):
    write(tmp_path, {"a.jpg": None, **table(*["a.jpg,WF,20,10,60,40"] * 2)})
    found = survey_folder(tmp_path)
    assert (len(found.photos[0].marks), len(found.doubts)) == (1, 1)
