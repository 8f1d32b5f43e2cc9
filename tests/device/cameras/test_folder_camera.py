import errno
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
from PIL import ExifTags, Image

from support.broker import wait_until
from trapline import clock
from trapline.cameras import folder, listing
from trapline.cameras.folder import FolderCamera
from trapline.config import TrapConfig
from trapline.service.startup import open_trap
from trapline.store.database import read_store

ZONE = ZoneInfo("Europe/Amsterdam")
MODIFIED = "2026-12-01T00:00:00Z"


def time_of(path, modified=MODIFIED, **tags):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base[name]: value for name, value in tags.items()}
    Image.new("RGB", (64, 64)).save(path, exif=exif.tobytes())
    os.utime(path, (clock.parse(modified).timestamp(),) * 2)
    (frame,) = FolderCamera(path.parent, ZONE, lambda _: False, settle_s=0).poll()
    return clock.rfc3339(frame.time).replace(".000", "")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("0a5bb6f4.2020-07-02_18-59-29.jpg", "2020-07-02T16:59:29Z"),
        ("IMG_20260102_134500.jpg", "2026-01-02T12:45:00Z"),
        ("PXL_20260102_134500123.jpg", "2026-01-02T13:45:00.123Z"),
        ("20260102T134500Z.jpg", "2026-01-02T13:45:00Z"),
        ("Photo 2026-01-02 at 13.45.00.jpg", "2026-01-02T12:45:00Z"),
        ("IMG-20260102-WA0007.jpg", "2026-01-02T22:59:59Z"),
        ("2026-12-01.jpg", MODIFIED),
        ("2026-13-45.jpg", MODIFIED),
        ("1000.jpg", MODIFIED),
    ],
)
def test_time_in_the_name(tmp_path, name, expected):
    assert time_of(tmp_path / name) == expected


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic"])
@pytest.mark.parametrize(
    ("taken", "offset", "expected"),
    [
        ("2026:06:01 12:00:00", "", "2026-06-01T10:00:00Z"),
        ("2026:06:01 12:00:00", "-05:00", "2026-06-01T17:00:00Z"),
        ("0000:00:00 00:00:00", "", "2025-01-01T00:00:00Z"),
        ("1970:01:01 00:03:00", "", "2025-01-01T00:00:00Z"),
    ],
)
def test_exif_comes_first_if_its_clock_was_set(tmp_path, suffix, taken, offset, expected):
    path = tmp_path / f"20250101T000000Z.{suffix}"
    assert time_of(path, DateTimeOriginal=taken, OffsetTimeOriginal=offset) == expected


@pytest.mark.parametrize("utc", ["2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"])
def test_the_hour_that_daylight_saving_repeats(tmp_path, utc):
    assert time_of(tmp_path / "2026-10-25_02-30-00.jpg", modified=utc) == utc


def test_a_growing_file_waits_until_it_has_settled(tmp_path):
    camera = FolderCamera(tmp_path, ZONE, is_done=lambda _: False, settle_s=0.05)
    (tmp_path / "a.jpg").touch()
    for size in range(1, 4):
        os.truncate(tmp_path / "a.jpg", size)
        assert camera.poll() == []
        time.sleep(0.06)
    assert [frame.name for frame in camera.poll()] == ["a.jpg"]
    assert camera.poll() == []


def test_a_version_is_as_earlier_releases_stored_it_also_for_a_broken_link(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"abc")
    (tmp_path / "b.jpg").symlink_to("nowhere")
    frames = FolderCamera(tmp_path, ZONE, is_done=lambda _: False, settle_s=0).poll()
    assert {frame.version for frame in frames} == {
        f"{path}:{path.lstat().st_size}:{path.lstat().st_ctime_ns}" for path in tmp_path.iterdir()
    }


def test_a_running_trap_counts_photos_once_their_share_is_back(
    photos, tmp_path, monkeypatch, caplog
):
    state, refused, traps, real_open = tmp_path / "state", [], [], Path.open

    def dropped(path, *arguments, **keywords):
        if path.parent == photos:
            refused.append(path)
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return real_open(path, *arguments, **keywords)

    def run():
        with open_trap(TrapConfig(state=state)) as trap:
            traps.append(trap)
            trap.run(FolderCamera(photos, ZONE, trap.is_done, 0), until_done=False)

    def column(query):
        with read_store(state) as db:
            return [cell for (cell,) in db.execute(query)]

    monkeypatch.setattr(folder, "_POLL_S", 0)
    monkeypatch.setattr(folder, "RETRY_S", 0.02)
    monkeypatch.setattr(Path, "open", dropped)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run)
        try:
            wait_until(lambda: len(refused) >= 12)
            monkeypatch.setattr(Path, "open", real_open)
            wait_until(lambda: len(column("SELECT name FROM frames")) == 3)
        finally:
            traps[0].stop()
        running.result()
    assert [name[0] for name in column("SELECT name FROM frames ORDER BY id")] == ["c", "b", "a"]
    assert caplog.text.count("skipped: Input/output error") == 3
    states = "SELECT json_extract(payload, '$.state') FROM outbox WHERE topic LIKE '%/alerts'"
    assert column(states) == ["raised", "cleared"]


def test_a_link_that_is_pointed_at_another_folder_is_followed(photos, tmp_path):
    (tmp_path / "empty").mkdir()
    (link := tmp_path / "current").symlink_to("empty")
    camera = FolderCamera(link, ZONE, is_done=lambda _: False, settle_s=0)
    assert camera.poll() == []
    link.unlink()
    link.symlink_to(photos)
    assert len(camera.poll()) == 3


def test_a_quiet_folder_is_seldom_listed_and_still_nothing_is_missed(tmp_path, monkeypatch):
    (day := tmp_path / "june" / "1").mkdir(parents=True)
    (day / "a.jpg").touch()
    listings, real_walk, now_s = [], listing.walk_photos, [0.0]

    def slow_walk(path):
        listings.append(path)
        now_s[0] += 0.1
        return real_walk(path)

    def names():
        now_s[0] += 5
        return [frame.name for frame in camera.poll()]

    monkeypatch.setattr(listing, "walk_photos", slow_walk)
    monkeypatch.setattr(folder, "time", SimpleNamespace(monotonic=lambda: now_s[0]))
    done = set()
    camera = FolderCamera(tmp_path, ZONE, lambda one: one in done or done.add(one), settle_s=0)
    assert names() == ["june/1/a.jpg"]
    assert [names() for _ in range(8)] == [[]] * 8
    assert len(listings) <= 3
    for name in ("june/1/b.jpg", "june/2/a.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
        os.utime((tmp_path / name).parent, (1, 1))
        os.utime(tmp_path / "june", (len(listings),) * 2)
        assert [names(), names()] == [[name], []]
    (day / "a.jpg").write_bytes(b"written over")
    assert ["june/1/a.jpg"] in [names() for _ in range(12)]
