"""Small label files in each format."""

import json

from PIL import Image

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
