"""A faulty label file is refused with the place and the cause."""

import json
import re

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from support.label_files import (
    BNDBOX,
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
from trapline.labels.formats import read_label_file
from trapline.labels.formats.class_names import ClassNames
from trapline.labels.photos import DataError
from trapline_training.data.check import summary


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
