import json
import re
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from trapline.labels import pairing
from trapline.labels.folder import read_folder, survey_folder
from trapline.labels.formats import read_label_file
from trapline.labels.formats.class_names import ClassNames
from trapline.labels.photos import CROWD, DataError, Shot
from trapline.vision.boxes import iou
from trapline.vision.photo import read_photo
from trapline_training.data.check import summary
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


def voc(inner, name="WF"):
    return {"a.xml": f"<annotation>\n<object><name>{name}</name>{inner}</object></annotation>"}


def tags(parent, **values):
    return f"<{parent}>{''.join(f'<{k}>{v}</{k}>' for k, v in values.items())}</{parent}>"


def attribute(name, value):
    return f"<attributes>{tags('attribute', name=name, value=value)}</attributes>"


def table(*rows, delimiter=",", more=""):
    header = f"image,label,xmin,ymin,xmax,ymax{more}".replace(",", delimiter)
    return {"a.csv": "\n".join([header, *rows])}


def yolo(text, name="a"):
    return {f"{name}.txt": text, "classes.txt": "WF"}


BNDBOX = tags("bndbox", xmin=20, ymin=10, xmax=60, ymax=40)
CVAT_BOX = '<box label="WF" xtl="20" ytl="10" xbr="60" ybr="40">{}</box>'
XYWH = [20, 10, 40, 30]
EDGE_BOXES = [{"label": "WF", "x": 20, "y": 10, "width": 40, "height": 30}]
EDGE_FILE = {"path": "images/a.jpg", "label": {"type": "label", "label": "WF"}}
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


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            voc(BNDBOX.replace("60", "6o")),
            "a.xml: a.jpg: line 2: xmax is '6o', but it must be a number",
        ),
        (voc(tags("bndbox", xmin=1)), "line 2: ymin is missing"),
        (voc(tags("point", x=1, y=1)), "line 2: the WF object has no <bndbox>"),
        (voc(BNDBOX, name="a & b"), "line 2, column 18: it is not valid XML: it has a stray &"),
        (voc(BNDBOX + "<angle>30</angle>"), "angle 30, whose unit"),
        (cvat('\n<points label="WF" points="1,2"/>'), "line 2: WF is drawn as points"),
        ({"a.xml": "<annotations>\n<track/></annotations>"}, "line 2: it holds video tracks"),
        (coco(id=9, bbox=[*XYWH, 30]), "annotation 1 (id 9): bbox has 5 numbers"),
        (coco(bbox=[0.1, 0.1, 0.2, 0.3]), "smaller than a pixel"),
        (coco(bbox=[900, 1, 5, 5]), "annotation 1: the WF box [900.0, 1.0, 905.0, 6.0] is off"),
        (coco(bbox=[190, 1, 100, 5]), "is off the photo, which measures (200, 100), by more than"),
        (table("a.jpg,WF,170,10,1900,40"), "line 2: the WF box [170.0, 10.0, 1900.0, 40.0] is off"),
        (yolo("0 .5 -.1 .2 .3"), "is off the photo"),
        (coco(bbox=[50, 30, 70, 45], area=300), "its area, 300, shows that bbox"),
        (coco(bbox=[50, 30, 70, 45], area=21 * 16), "is two corners"),
        *(
            (table(f"a.jpg,{value},20,10,60,40"), f"line 2: {value} is a spreadsheet's error")
            for value in ("#NV", "#N/A", "#REF!", "#DIV/0!", "#\u00bfNOMBRE?", "Err:502")
        ),
        (voc(BNDBOX + attribute("species", "#N/A"), name="insect"), "#N/A is a spreadsheet's"),
        (cvat(CVAT_BOX.format("").replace("20", "70")), "line 1: the box [70.0, 10.0, 60.0, 40.0]"),
        (
            {"info.labels": {"version": 1, "files": [{**EDGE_FILE, "boundingboxes": EDGE_BOXES}]}},
            "info.labels: file 1: the key 'boundingboxes' must be spelt 'boundingBoxes'",
        ),
        ({"x.labels": {"type": "bounding-box-labels", "boxes": {}}}, "x.labels: the key 'bound"),
        (
            {"t.json": [{"data": {"image": "a.jpg"}, "annotations": [{"results": [1]}]}]},
            "task 1: the key 'results' must be spelt 'result'",
        ),
        (table("c.jpg,WF,20,10,60,40"), "line 2: the photo 'c.jpg' is missing"),
        (coco(bbox=XYWH, category_id=5), "no category has the id 5"),
        ({"a.json": '{"shapes": [\n'}, "line 1, column 13: it is not valid JSON; it ends too soon"),
        (labelme("cuboid", TRIANGLE), "shape 1: WF is drawn as cuboid"),
        (
            studio({**PERCENT, "labels": ["WF", "MR"]}),
            "task 1, region with id r: it has the labels",
        ),
        (studio({"rle": [1], "brushlabels": ["WF"]}), "draw a box or a polygon"),
        (studio({"choices": ["many"]}), "export.json labels whole photos"),
        (
            {"t.json": [{"data": {"image": "a.jpg"}, "predictions": [1]}]},
            "label none of its photos",
        ),
        ({"x.labels": '{"boundingBoxes": {"a.jpg": [1], "a.jpg": []}}'}, "'a.jpg' is given twice"),
        (table("a.jpg,WF,20,5,10,60,40"), "line 2 has more cells"),
        (
            table("a.jpg;WF;1.020;10;1.060;40", delimiter=";"),
            "line 2: 1.020 may be over a thousand",
        ),
        (table("a.jpg,WF,2,1,6,4,400,200", more=",width,height"), "drawn at (400, 200)"),
        (table("x/a.jpg,WF,2,1,6,4", "y/a.jpg,WF,12,1,16,4"), "line 3: both y/a.jpg and x/a.jpg"),
        (yolo("WF .2 .25 .2 .3"), "line 1: a value in row is 'WF'"),
        (yolo("0.5 .25 .2 .3 0"), "line 1: it begins with 0.5"),
        (yolo("0 .2 .25 .2 .3 45"), "line 1: its sixth number, 45,"),
        ({"a.txt": "2 .2 .25 .2 .3", "obj.names": "a\n\nb\n\nc"}, "obj.names: line 2 is no name"),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(tmp_path, files, message):
    write(tmp_path, {"a.jpg": None, **files})
    with pytest.raises(DataError, match=re.escape(message)):
        read_folder(tmp_path)


def test_an_insect_cut_by_the_edge_and_a_numbered_label_are_fine(tmp_path):
    write(tmp_path, {"a.jpg": None, **table("a.jpg,#12,180,80,220,120", "a.jpg,#b,-9,-9,20,20")})
    assert [mark.label for mark in read_folder(tmp_path)[0].marks] == ["#12", "#b"]


def test_a_table_in_a_windows_encoding_is_refused_in_excel_s_words(tmp_path):
    (tmp_path / "a.csv").write_text(table("a.jpg,Wei\u00dfe,2,1,6,4")["a.csv"], encoding="cp1252")
    with pytest.raises(DataError, match=r'line 2: .* Excel calls "CSV UTF-8"'):
        read_folder(tmp_path)


SLIPS = {
    "images": [{"id": 1}, {"id": 2, "file_name": "a.jpg"}],
    "categories": [{"id": 1}, {"id": 2, "name": "WF"}],
    "annotations": [
        {"image_id": image, "category_id": category, "bbox": XYWH}
        for image, category in ((1, 2), (2, 1), (9, 2), (2, 2), (2, None))
    ],
}
GOOD_TASK = studio({**PERCENT, "labels": ["WF"]})["export.json"][0]


@pytest.mark.parametrize(
    ("files", "places"),
    [
        (
            table(",WF,2,1,6,4", "a,WF,2,1,6,4,5", *[""] * 5, "c,MR,2,1,6,4", "a,", "a,WF,2,1,6,4"),
            ["line 2", "line 3", "line 9"],
        ),
        (
            table("a,WF,2,1,6,4", *[""] * 6, "c,MR,2,1,6,4", "a,,2,1,6,4"),
            ["line 9", "line 10"],
        ),
        ({"c.json": SLIPS}, ["annotation 3", "annotation 5", "category 1", "image 1"]),
        (cvat(CVAT_BOX.format("") + "</image>\n<image/>\n<image>"), ["line 2", "line 3"]),
        (voc(BNDBOX + "</object>" + tags("size", width="x") + "\n<object>"), ["line 2", "line 3"]),
        ({"t.json": [{"data": {}}] * 10 + [GOOD_TASK]}, [f"task {n}" for n in range(1, 11)]),
        ({"x.labels": {"boundingBoxes": {"b": 1, "c": 1, "a": EDGE_BOXES}}}, ["file 1", "file 2"]),
        (
            {"x/b.jpg": None, "y/b.jpg": None, **table("b,,,,,", "a,WF,2,1,6,4", "a,WF")},
            ["line 2", "line 4"],
        ),
    ],
)
def test_a_bad_record_hides_no_other_and_training_refuses(tmp_path, files, places):
    write(tmp_path, {"a.jpg": None, **files})
    result = summary(survey_folder(tmp_path))
    assert re.findall(r": ([a-z]+ \d+)", "\n".join(result["problems"])) == places
    assert result["boxes"]["WF"] == 1
    with pytest.raises(DataError, match="more; `trapline data check` lists them"):
        read_folder(tmp_path)


def spoilt(value, draw):
    """Replace one value, at any depth, by one of another kind."""
    if isinstance(value, dict | list) and value and draw(st.integers(0, 7)):
        key = draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value)))))
        copy = value.copy()
        copy[key] = spoilt(value[key], draw)
        return copy
    return draw(
        st.sampled_from([None, True, -1, 1e300, "", "x", [], [[]], [1], [[1]], {}, {"a": 1}])
    )


@given(st.data())
def test_a_spoilt_record_is_never_a_crash(tmp_path_factory, data):
    samples = [
        coco(bbox=XYWH, segmentation=[[20, 10, 60, 10, 20, 40]], attributes={"rotation": 9}),
        labelme("circle", TRIANGLE[:2]),
        studio({**PERCENT, "rotation": 9, "labels": ["WF"]}, {"choices": ["male"]}),
        studio({"points": TRIANGLE, "polygonlabels": ["WF"]}),
        {"a.json": {"version": 1, "files": [{**EDGE_FILE, "boundingBoxes": EDGE_BOXES}]}},
    ]
    (document,) = data.draw(st.sampled_from(samples)).values()
    path = tmp_path_factory.getbasetemp() / "spoilt.json"
    path.write_text(json.dumps(spoilt(document, data.draw)))
    try:
        entries = read_label_file(path, ClassNames([]), faults := []) or []
    except DataError as error:
        said = [str(error)]
    else:
        said = faults + [fault for entry in entries for fault in entry.faults]
        assert all(np.isfinite(mark.box).all() for entry in entries for mark in entry.marks)
    assert not re.search(r"Input|valid dict|valid list|float|NoneType", " ".join(said))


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


@pytest.mark.parametrize(("shift", "colour"), [(5, (238, 212, 12)), (105, (9, 9, 9))])
def test_check_tells_of_nested_classes_and_unusable_photos(tmp_path, trapline, shift, colour):
    Image.new("RGB", (800, 600), colour).save(tmp_path / "a.jpg")
    rows = [
        f"a.jpg,fly,{x},0,{x + 50},50\na.jpg,male,{x},{shift},{x + 20},{shift + 20}"
        for x in (0, 60, 120)
    ]
    write(tmp_path, table(*rows))
    notes = " ".join(json.loads(trapline("data", "check", tmp_path, "--json").out)["notes"])
    assert ("3 of the 3 male boxes lie inside fly boxes" in notes) == (shift == 5)
    assert ("a.jpg: a trap would refuse it as unusable (dark)" in notes) == (shift != 5)
    assert notes.count("lie inside") + notes.count("unusable") == 1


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
