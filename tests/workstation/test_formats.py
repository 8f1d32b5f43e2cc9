import json
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from trapline.vision.boxes import iou
from trapline.vision.photo import read_photo
from trapline_training.data import pairing
from trapline_training.data.folder import read_folder, survey_folder
from trapline_training.data.labels import DataError, Shot
from trapline_training.scoring import boxes_of

# On a photo of 200 x 100.
BOX = [20, 10, 60, 40]
TRIANGLE = [[20, 10], [60, 10], [20, 40]]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (200, 100)).save(folder / name)
        else:
            text = content if isinstance(content, str) else json.dumps(content)
            (folder / name).write_text(text, encoding="utf-8")


def cvat(shape):
    image = f'<image name="old/a.png" width="200" height="100">{shape}</image>'
    return {"annotations.xml": f"<annotations>{image}</annotations>"}


def labelme(kind, points):
    shapes = [{"label": "WF", "shape_type": kind, "points": points}]
    return {"a.json": {"shapes": shapes, "imagePath": "..\\a.jpg", "imageWidth": 200}}


def studio(*values, image="/data/upload/3/0a1b2c3d-a.jpg"):
    result = [
        {"id": "r", "type": "x", "original_width": 200, "original_height": 100, "value": value}
        for value in values
    ]
    cancelled = {"result": [], "was_cancelled": True, "updated_at": "3"}
    versions = [{"result": result, "updated_at": "2"}, {"result": [], "updated_at": "1"}, cancelled]
    return {"export.json": [{"data": {"image": image}, "annotations": versions}]}


def coco(**thing):
    categories = [{"id": 0, "name": "WF"}, {"id": 1, "name": "WF"}]
    images = [{"id": 7, "file_name": "a.jpg"}]
    annotations = [{"image_id": 7, "category_id": 1, **thing}]
    return {"c.json": {"images": images, "categories": categories, "annotations": annotations}}


PERCENT = {"x": 10, "y": 10, "width": 20, "height": 30}


@pytest.mark.parametrize(
    "files",
    [
        {"labels/a.txt": "1 0.2 0.25 0.2 0.3\n", "data.yaml": "names: {0: no, 1: WF}"},
        {"a.txt": "0 .1 .1 .3 .1 .1 .4", "obj.names": "\ufeffWF\r\n", "train.txt": "data/a.jpg"},
        {
            "a.txt": "0 0.2 0.25 0.2 0.3",
            "classes.txt": "WF",
            "README.txt": "",
            **coco(bbox=[20, 10, 40, 30]),
        },
        coco(bbox=[20, 10, 40, 30], segmentation={"counts": [1]}),
        coco(bbox=[25, 5, 30, 40], attributes={"rotation": 90}),
        {"0a1b2c3d-A.txt": "0.0e+00 2.0e-01 .25 .2 .3", "_darknet.labels": "WF"},
        {"a.csv": "filename,class,xmin,ymin,xmax,ymax\na.jpg,WF,20,10,60,40", "sites.csv": "a,b"},
        coco(segmentation=[[20, 10, 60, 10, 20, 40]]),
        cvat('<box label="WF" xtl="25" ytl="5" xbr="55" ybr="45" rotation="90"/>'),
        cvat('<ellipse label="WF" cx="40" cy="25" rx="20" ry="15"/>'),
        cvat('<polygon label="WF" points="20,10;60,10;20,40"/>'),
        cvat('<mask label="WF" left="20" top="10" width="40" height="30" rle="1"/>'),
        labelme("rectangle", [[60, 40], [20, 10]]),
        labelme("polygon", TRIANGLE),
        studio({**PERCENT, "rectanglelabels": ["WF"]}),
        studio({**PERCENT, "labels": ["WF"]}, PERCENT, image="/data/local-files/?d=x%2Fa.jpg"),
        studio({"x": 30, "y": 10, "width": 15, "height": 40, "rotation": 90, "labels": ["WF"]}),
        studio({"points": [[10, 10], [30, 10], [10, 40]], "polygonlabels": ["WF"]}),
    ],
)
def test_every_format_gives_the_same_box(tmp_path, files):
    write(tmp_path, {"images/a.jpg": None, **files})
    ((mark,),) = (photo.marks for photo in read_folder(tmp_path))
    assert (mark.label, mark.box) == ("WF", pytest.approx(BOX, abs=0.01))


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


def test_check_lists_every_problem_by_file_and_changes_nothing(tmp_path, trapline, monkeypatch):
    data = tmp_path / "data"
    write(data, dict.fromkeys(f"{name}.jpg" for name in "abcde"))
    write(data, {"classes.txt": "WF\nwf", "a.txt": "0 .5 .5 .1 .1\n1 .2 .2 .1 .1\n5 .1 .1 .1 .1"})
    write(data, {"b.xml": "<annotation", "c.txt": "", "e.txt": "", "gone.txt": "0 .5 .5 .1 .1"})
    (data / "e.jpg").write_bytes((data / "e.jpg").read_bytes()[:-200])
    before = {path: path.read_bytes() for path in data.iterdir()}
    done = trapline("data", "check", data, "--json")
    result = json.loads(done.out)
    assert (done.status, result["images"], result["boxes"]) == (1, 2, {"WF": 2, "wf": 1})
    files = [problem.split(":")[0] for problem in result["problems"]]
    assert files == [".", "a.txt", "b.jpg", "b.xml", "d.jpg", "e.jpg", "gone.txt"]
    for folder in (data, tmp_path):
        monkeypatch.chdir(folder)
        assert "class 5 is not among" in trapline("data", "check", data).out
    assert cv2.imread(str(tmp_path / "contact-sheet.annotated.jpg")).shape[0] > 200
    assert {path: path.read_bytes() for path in data.iterdir()} == before


SHAPES = {"strawberry": 17, "bird": 2, "crack": 1, "rectangle": 1, "triangle": 1, "line": 1}


@pytest.mark.parametrize(
    ("name", "boxes"),
    [
        ("cvat-coco", {"strawberry": 17, "bird": 2, "ellipse": 2, "triangle": 1, "rectangle": 1}),
        ("cvat-xml", {**SHAPES, "ellipse": 2}),
        ("cvat-yolo", {"strawberry": 17, "rectangle": 1}),
        ("labelimg-voc", {**SHAPES, "ellipse": 1, "circle": 1}),
        ("labelimg-yolo", {**SHAPES, "ellipse": 1, "circle": 1}),
        ("labelme", {**SHAPES, "ellipse": 1, "circle": 1}),
    ],
)
def test_real_tools_exports_agree_on_where_things_are(real_data, name, boxes):
    found = survey_folder(real_data / "exports" / name)
    assert (found.boxes, found.problems, found.doubts) == (boxes, [], [])
    for ours, theirs in zip(
        found.photos, read_folder(real_data / "exports/labelimg-voc"), strict=True
    ):
        overlap = iou(boxes_of(ours.marks)[:, None], boxes_of(theirs.marks)[None])
        assert (overlap.max(axis=1) > 0.45).all()


def test_roboflow_and_label_studio_exports(real_data):
    for kind in ("coco", "voc", "yolo"):
        photo = read_folder(real_data / "exports/roboflow" / kind)[0]
        assert [(m.label, m.box.round().tolist()) for m in photo.marks] == [
            ("label_0", [2, 1, 5, 2])
        ]
    found = survey_folder(real_data / "exports/label-studio")
    assert found.boxes.total() == 30
    assert sum("is missing" in problem.text for problem in found.problems) == 6


def test_pairing_does_not_compare_each_label_file_with_every_namesake(monkeypatch):
    homes = [Path(f"set/camera{number}") for number in range(300)]
    album = pairing.Album([home / "images/1.jpg" for home in homes])
    monkeypatch.setattr(pairing, "_downwards", looks := Mock(wraps=pairing._downwards))
    for home in homes:
        assert album.find(["1"], home / "labels/1.txt") == home / "images/1.jpg"
    assert looks.call_count < 10 * len(homes)
