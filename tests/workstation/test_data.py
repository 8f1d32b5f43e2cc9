import collections
import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from trapline.labels.folder import read_folder
from trapline.labels.photos import DataError, Mark
from trapline.vision.boxes import bounds, centres, contains
from trapline.vision.photo import read_photo
from trapline_training.data.blemishes import find_blemishes
from trapline_training.data.cutout import cut_out
from trapline_training.data.library import Library
from trapline_training.data.paste import BLENDS, middle_of, moved, paste, random_placement
from trapline_training.recipe import Recipe

YELLOW = (12, 212, 238)
HEADER = "image,label,xmin,ymin,xmax,ymax\n"


def voc(width, height, box):
    corners = "".join(
        f"<{name}>{value}</{name}>"
        for name, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    return (
        f"<annotation><size><width>{width}</width><height>{height}</height></size>"
        f"<object><name>WF</name><bndbox>{corners}</bndbox></object></annotation>"
    )


@pytest.mark.parametrize("suffix", ["png", "tiff"])
@pytest.mark.parametrize("orientation", [1, 5, 6, 7, 8])
def test_boxes_drawn_on_stored_pixels_follow_the_exif_turn(tmp_path, orientation, suffix):
    stored = np.full((60, 100, 3), 30, np.uint8)
    stored[10:20, 70:90] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored).save(tmp_path / f"a.{suffix}", exif=exif.tobytes())
    (tmp_path / "a.xml").write_text(voc(100, 60, (70, 10, 90, 20)))
    (photo,) = read_folder(tmp_path)
    xmin, ymin, xmax, ymax = photo.marks[0].box.astype(int)
    assert (read_photo(photo.path)[ymin:ymax, xmin:xmax, 0] == 255).sum() == 200


@pytest.mark.parametrize("delimiter", ",;\t")
def test_coco_and_csv_add_up(tmp_path, delimiter):
    Image.new("RGB", (100, 60)).save(tmp_path / "a.jpg")
    thing = {"image_id": 1, "category_id": 3, "bbox": [1, 2, 3, 4]}
    coco = {
        "images": [{"id": 1, "file_name": "C:\\old\\a.jpg", "width": "100", "height": 60}],
        "categories": [{"id": 3, "name": "WF"}],
        "annotations": [{**thing, "segmentation": [[1, 2, 4, 2, 4, 6]]}],
    }
    (tmp_path / "a.json").write_text(json.dumps(coco))
    table = (HEADER + "\na.jpg, debris ,5,6,7,8\n").replace(",", delimiter)
    (tmp_path / "b.csv").write_text(table, encoding="utf-8-sig")
    (photo,) = read_folder(tmp_path)
    assert [(mark.label, mark.box.tolist()) for mark in photo.marks] == [
        ("WF", [1, 2, 4, 6]),
        ("debris", [5, 6, 7, 8]),
    ]
    assert photo.marks[0].outline.shape == (3, 2)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", voc(50, 30, (1, 1, 9, 9)), "drawn at"),
        ("a.xml", voc(100, 60, (9, 9, 9, 9)), "no area"),
        ("a.xml", voc(100, 60, (200, 1, 209, 9)), "off the photo"),
        ("a.xml", "<annotation>", "no element found"),
        ("b.xml", voc(100, 60, (1, 1, 9, 9)), "is missing"),
        ("a.csv", HEADER + "a.jpg,WF,1,2,x,4", "line 2"),
        ("a.csv", HEADER.replace(",", " "), "must name the columns"),
        ("a.txt", "0 50 30 10 10", "from 0 to 1"),
        ("a.txt", "0 0,5 0,5 0,1 0,1x\n0 .5 .5 .1 .1", "line 1"),
        ("a.json", '[{"annotation_id": 1}]', "JSON-MIN"),
        ("a.csv", HEADER + "a.jpg,WF,30,30,5,5", "not xmin, ymin"),
        ("a.csv", HEADER + "a.jpg,WF,.3,.3,.5,.5", "in pixels"),
        ("a.tfrecord", "...", "no labels in a known format"),
    ],
)
def test_bad_labels_are_refused_with_the_cause(tmp_path, name, content, cause):
    Image.new("RGB", (100, 60)).save(tmp_path / "a.jpg")
    (tmp_path / name).write_text(content)
    with pytest.raises(DataError, match=cause):
        read_folder(tmp_path)


def test_real_sets(real_data):
    photos = [photo for name in ("greenhouse", "field") for photo in read_folder(real_data / name)]
    labels = collections.Counter(mark.label for photo in photos for mark in photo.marks)
    assert [labels[name] for name in ("WF", "MR", "NC", "insect")] == [159, 92, 29, 1095]
    assert len({photo.group for photo in photos}) == 11 + 6


def card_with_spots(*spots):
    pixels = np.full((300, 300, 3), YELLOW, np.uint8)
    for x, y, radius in spots:
        cv2.circle(pixels, (x, y), radius, (235, 240, 245), -1)
    return pixels


@given(st.integers(0, 10_000), st.sampled_from(BLENDS))
def test_a_loose_box_is_tightened_and_a_pasted_insect_lands_in_its_outline(seed, blend):
    mark = Mark("WF", np.array([100, 110, 190, 180], np.float32))
    cutout, outline = cut_out(card_with_spots((150, 150, 10)), mark)
    assert bounds(outline) == pytest.approx([138, 138, 163, 163], abs=3)
    rng, target = np.random.default_rng(seed), card_with_spots()
    matrix = random_placement(middle_of(cutout), rng.uniform(50, 250, 2), rng.uniform(0.4, 2), rng)
    paste(target, cutout, matrix, blend)
    white = np.argwhere(target[..., 0] > 120)[:, ::-1] + 0.5
    box = bounds(moved(cutout.outline, matrix))
    assert contains(box, white).all()
    assert white.mean(axis=0) == pytest.approx(centres(box), abs=1)


def test_a_crowd_is_painted_out_but_for_the_insects_labelled_in_it(tmp_path):
    spots = (60, 60, 8), (140, 60, 8), (60, 140, 8), (100, 100, 8)
    cv2.imwrite(str(tmp_path / "a.png"), card_with_spots(*spots))
    rows = "a.png,insect,45,45,155,155,1\na.png,insect,88,88,112,112,0"
    (tmp_path / "a.csv").write_text(HEADER.replace("\n", ",iscrowd\n") + rows)
    (card,) = Library(read_folder(tmp_path), Recipe()).cards
    places = np.array(spots)[:, :2]
    assert [card.pixels[y, x, 0] > 120 for x, y in places] == [False, False, False, True]
    assert len(card.outlines) == 1


def test_a_glint_is_a_blemish_but_an_insect_that_the_labels_missed_is_not():
    pixels = card_with_spots((60, 60, 8), (200, 60, 8), (200, 200, 3))
    (blemish,) = find_blemishes(pixels, [Mark("WF", np.array([45, 45, 75, 75]))], shrink=1)
    assert centres(blemish.box) == pytest.approx([200, 200], abs=1)
