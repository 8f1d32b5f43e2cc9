import csv
import json
import os
import shutil

import cv2
from PIL import ExifTags, Image


def test_json_lines(trapline, photos, card):
    done = trapline("count", photos, "--json")
    _, dark, first = map(json.loads, done.out.splitlines())
    assert done.status == 1
    assert (dark["quality"], dark["counts"], dark["abstentions"]) == ("dark", None, None)
    assert "unusable (dark)" in done.err
    assert (first["width"], first["height"], first["counts"]) == (960, 640, card.counts)
    assert first["abstentions"] == card.abstentions
    for insect in first["insects"]:
        assert insect.keys() >= {"box", "label", "confidence", "energy", "abstention"}
        assert (insect["label"] is None) != (insect["abstention"] is None)


def test_table_shows_dashes_for_a_dark_photo_and_totals_the_rest(trapline, photos):
    *_, dark, _, total = trapline("count", photos).out.splitlines()
    assert dark.split()[-5:] == ["dark", "-", "-", "-", "-"]
    assert total.split() == ["total", "of", "2", "photos", "8", "2", "1", "2"]


def test_csv_keeps_names_as_text(trapline, tmp_path, card, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite('=SUM(1,"2").png', card.pixels)
    done = trapline("count", ".", "--csv")
    assert done.status == 0
    assert list(csv.reader(done.out.splitlines())) == [
        ["image", "quality", "whitefly", "macrolophus", "nesidiocoris", "abstentions", "time"],
        ['\'=SUM(1,"2").png', "ok", "5", "2", "1", "2", ""],
    ]


def test_odd_names_reach_the_terminal_escaped(trapline, tmp_path, photos):
    shutil.copy(max(photos.iterdir()), odd := tmp_path / os.fsdecode(b"caf\xe9\x1b[2J.jpg"))
    done = trapline("count", odd, "--annotate", tmp_path / "out")
    assert done.status == 0
    assert r"caf\xe9\x1b[2J.jpg" in done.out


def test_bad_files_are_named_and_the_rest_is_counted(trapline, photos, tmp_path):
    good = max(photos.iterdir())
    (tmp_path / "cut.jpg").write_bytes(good.read_bytes()[:9000])
    (tmp_path / "nothing").mkdir()
    done = trapline("count", tmp_path / "cut.jpg", tmp_path / "nothing", good, good, "--json")
    assert done.status == 1
    assert json.loads(done.out)["image"] == str(good)
    assert "cut.jpg: skipped: truncated" in done.err
    assert "nothing: no photos" in done.err


def test_annotating_in_place_overwrites_nothing_and_is_not_counted_later(trapline, tmp_path, card):
    for name in ("a.jpg", "a.png"):
        cv2.imwrite(str(tmp_path / name), card.pixels)
    original = (tmp_path / "a.jpg").read_bytes()
    first = trapline("count", tmp_path, "--annotate", tmp_path)
    assert (tmp_path / "a.jpg").read_bytes() == original
    for name in ("a.annotated.jpg", "a-2.annotated.jpg"):
        assert (cv2.absdiff(cv2.imread(str(tmp_path / name)), card.pixels) > 100).sum() > 1000
    assert trapline("count", tmp_path).out == first.out


def test_demo(trapline, tmp_path):
    for _ in range(2):
        done = trapline("demo", "--out", tmp_path)
        assert done.status == 0
    assert "simulated" in done.out
    lines = [line.split(" ", 1) for line in done.out.splitlines() if line.startswith("trapline/")]
    *_, dark, _, lit = (json.loads(text) for topic, text in lines if topic.endswith("/counts"))
    assert lit["on_card"] == {"whitefly": 24, "macrolophus": 7, "nesidiocoris": 4}
    assert lit["abstentions"]["on_card"] == 3
    assert dark["on_card"] is None
    assert cv2.imread(str(tmp_path / "simulated-card.annotated.jpg")).shape == (1728, 2592, 3)


def test_the_time_is_given_only_where_the_photo_tells_it(trapline, tmp_path, card):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {
            ExifTags.Base.DateTimeOriginal: "2026:06:01 10:30:00",
            ExifTags.Base.OffsetTimeOriginal: "+02:00",
        }
    )
    Image.fromarray(card.pixels[..., ::-1]).save(tmp_path / "a.jpg", exif=exif)
    for name in ("b_20260602T091500Z.jpg", "c.jpg", "d_2026-06-03.jpg"):
        cv2.imwrite(str(tmp_path / name), card.pixels)
    times = ["2026-06-01T08:30:00.000Z", "2026-06-02T09:15:00.000Z", None, None]
    done = trapline("count", tmp_path, "--json")
    assert ([json.loads(line)["time"] for line in done.out.splitlines()], done.err) == (times, "")
    rows = csv.reader(trapline("count", *sorted(tmp_path.iterdir()), "--csv").out.splitlines())
    assert [row[-1] or None for row in rows] == ["time", *times]
