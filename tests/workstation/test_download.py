import json
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from trapline.vision.photo import encode_jpeg

BOX = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"


@pytest.fixture
def server(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("x/images/1.jpg", encode_jpeg(np.zeros((20, 20, 3), np.uint8)))
        labels = f"<annotation><object><name>WF</name>{BOX}</object></annotation>"
        archive.writestr("x/annotations/1.xml", labels)
        archive.writestr("x/images/../../../escaped.jpg", "")
    (tmp_path / "short.zip").write_bytes((tmp_path / "set.zip").read_bytes()[:-50])
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{http.server_port}"
        http.shutdown()


def test_the_set_arrives_whole_or_not_at_all(server, trapline, tmp_path):
    def download(name):
        return trapline("data", "download", "--out", tmp_path / "set", "--url", f"{server}/{name}")

    for name in ("short.zip", "absent.zip"):
        assert "nothing is kept" in download(name).err
        assert not list((tmp_path / "set").iterdir())
    assert "Nieuwenhuizen" in download("set.zip").out
    result = json.loads(trapline("data", "check", tmp_path / "set", "--json").out)
    assert (result["images"], result["boxes"], result["problems"]) == (1, {"WF": 1}, [])
    assert not list(tmp_path.rglob("escaped.jpg"))
    assert "not empty" in download("set.zip").err
