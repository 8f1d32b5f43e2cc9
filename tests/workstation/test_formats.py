"""Every format gives the same boxes."""

import numpy as np
import pytest
from PIL import Image

from support.label_files import (
    BNDBOX,
    BOX,
    CVAT_BOX,
    EDGE_BOXES,
    EDGE_FILE,
    PERCENT,
    TRIANGLE,
    XYWH,
    attribute,
    coco,
    cvat,
    labelme,
    studio,
    table,
    tags,
    voc,
    write,
    yolo,
)
from trapline.labels.folder import read_folder, survey_folder
from trapline.labels.photos import CROWD
from trapline.vision.boxes import iou
from trapline_training.scoring import boxes_of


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
        studio({"x": 30, "y": 40, "width": -20, "height": -30, "labels": ["WF"]}),
        coco(bbox=[60, 40, -40, -30], area=1200),
        coco(bbox=XYWH, area=400, segmentation={"counts": [1]}),
        coco(bbox=XYWH, area=900),
        studio({**PERCENT, "rectanglelabels": ["WF"]}),
        studio({**PERCENT, "labels": ["WF"]}, PERCENT, image="/data/local-files/?d=x%2Fa.jpg"),
        studio({"x": 30, "y": 10, "width": 15, "height": 40, "rotation": 90, "labels": ["WF"]}),
        studio({"points": [[10, 10], [30, 10], [10, 40]], "polygonlabels": ["WF"]}),
        studio({"x": 20, "y": 25, "radiusX": 7.5, "radiusY": 20, "rotation": 90, "labels": ["WF"]}),
        studio(PERCENT, {**PERCENT, "choices": ["WF"]}),
        studio({**PERCENT, "labels": ["Insect"]}, {"taxonomy": [["Hemiptera", "WF"]]}),
        {
            "t.json": {
                "data": {"image": "a.jpg"},
                "annotations": [{"result": [{"value": {**PERCENT, "labels": ["WF"]}}]}],
            }
        },
        voc(tags("bndbox", xmin=25, ymin=5, xmax=55, ymax=45) + attribute("rotation", "90.0")),
        voc(tags("robndbox", cx=40, cy=25, w=30, h=40, angle=np.pi / 2)),
        voc(tags("polygon", x1=20, y1=10, x2=60, y2=10, x3=20, y3=40)),
        voc(BNDBOX.replace("20", "20,0") + attribute("species", "WF"), name="insect"),
        coco(bbox=XYWH, iscrowd=1, segmentation={"counts": [1]}, attributes={"occluded": False}),
        coco(segmentation=[[20, 10, 30, 10, 20, 20], [50, 30, 60, 30, 60, 40]]),
        labelme("oriented_rectangle", [[30, 10], [60, 20], [50, 40], [20, 30]]),
        table("a.jpg;WF;20,0;10;60,00;40", delimiter=";"),
        table('a.jpg,WF,"20,0",10,60,40'),
        table("a.jpg,WF,25,5,55,45,90", more=",rotation"),
        {
            "a.csv": "sep=;\r\nCard 3\r\n;;\r\n"
            "File name;Class;x_min;y_min;x_max;y_max;\r\na;WF;20;10;60;40;"
        },
        yolo("0 0,2 0,25 0,2 0,3"),
        yolo("# card 3\n0,0.2,0.25,0.2,0.3"),
        yolo("0 .2 .25 .2 .3", name="0a1b2c3d__a"),
        yolo("0 .2 .25 .2 .3", name="0a1b2c3d__images%2Fa"),
        {"bounding_boxes.labels": {"version": 1, "boundingBoxes": {"a.jpg": EDGE_BOXES}}},
        {
            "info.labels": {"version": 1, "files": [{**EDGE_FILE, "boundingBoxes": EDGE_BOXES}]},
            "images/bounding_boxes.labels": {"boundingBoxes": {"a.jpg": EDGE_BOXES}},
        },
    ],
)
def test_every_format_gives_the_same_box(tmp_path, files):
    write(tmp_path, {"images/a.jpg": None, **files})
    ((mark,),) = (photo.marks for photo in read_folder(tmp_path))
    assert (mark.label, mark.box) == ("WF", pytest.approx(BOX, abs=0.01))


def test_an_insect_cut_by_the_edge_and_a_numbered_label_are_fine(tmp_path):
    write(tmp_path, {"a.jpg": None, **table("a.jpg,#12,180,80,220,120", "a.jpg,#b,-9,-9,20,20")})
    assert [mark.label for mark in read_folder(tmp_path)[0].marks] == ["#12", "#b"]


@pytest.mark.parametrize(
    "row", ["1.020;10,5;1.060,0;40", "1,020;10.5;1,060;40", "1 020;10,500;1 060;40"]
)
def test_a_table_shows_which_mark_parts_its_thousands(tmp_path, row):
    Image.new("RGB", (1100, 50)).save(tmp_path / "a.png")
    write(tmp_path, table(f"a.png;WF;{row}", delimiter=";"))
    assert read_folder(tmp_path)[0].marks[0].box.tolist() == [1020, 10.5, 1060, 40]


@pytest.mark.parametrize("segmentation", [[], {"counts": [1]}, [[20, 10, 60, 10, 20, 40]]])
def test_a_crowd_is_no_insect(tmp_path, segmentation):
    write(tmp_path, {"a.jpg": None, **coco(bbox=XYWH, iscrowd=1, segmentation=segmentation)})
    found = survey_folder(tmp_path)
    assert [(mark.label, mark.box.tolist()) for mark in found.photos[0].marks] == [(CROWD, BOX)]
    assert "the WF region is marked as a crowd" in found.notes[0].text


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (voc(BNDBOX + attribute("sex", "male")), "'sex' (male)"),
        (cvat(CVAT_BOX.format('<attribute name="sex">male</attribute>')), "'sex' (male)"),
        (cvat(CVAT_BOX.format("") + '<tag label="wet"/>'), "whole photos (wet)"),
        (coco(bbox=XYWH, attributes={"sex": "male"}), "'sex' (male)"),
        (studio({**PERCENT, "labels": ["WF"]}, {**PERCENT, "choices": ["male"]}), "(male)"),
        (table("a.jpg,WF,20,10,60,40,male", more=",sex"), "'sex' (male)"),
        ({**voc(BNDBOX), "via.json": {"a.jpg": 1}}, "via.json: it is in no known label format"),
    ],
)
def test_training_names_what_it_does_not_use(tmp_path, caplog, files, said):
    write(tmp_path, {"a.jpg": None, **files})
    assert [mark.label for mark in read_folder(tmp_path)[0].marks] == ["WF"]
    assert said in caplog.text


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
