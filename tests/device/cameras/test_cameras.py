"""Live cameras and video. The Pi's camera is a fake, and the stream is served by the test."""

import json
import os
import shutil
import socket
import threading
import time
from datetime import datetime, timedelta, timezone
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest

from support.broker import wait_until
from support.replay import replay, total
from support.scenes import SIZE, exposed, insect, photo, scatter
from trapline import clock
from trapline.cameras import schedule
from trapline.cameras.opening import open_camera
from trapline.cameras.schedule import Schedule
from trapline.config import Hours, TrapConfig
from trapline.config.source import Source
from trapline.errors import CameraError
from trapline.vision.photo import encode_jpeg

INSECTS = scatter(8)
ZONE = ZoneInfo("Europe/Amsterdam")


def camera_of(source, **settings):
    config = TrapConfig(camera={"source": source, "warm_up_s": 0, **settings})
    return open_camera(config, lambda _: False, at_once=True)


def grab(camera):
    (frame,) = camera.poll()
    return frame.read()


@pytest.mark.parametrize(
    ("text", "kind", "shown"),
    [
        ("picamera2", "picamera2", "picamera2:0"),
        ("CSI:1", "csi", "csi:1"),
        ("2", "usb", "usb:2"),
        ("/dev/video3", "usb", "/dev/video3"),
        ("rtsp://me:s3cr%2Ft@127.0.0.1:554/s3cr?key=s3cr", "stream", "rtsp://127.0.0.1:554"),
    ],
)
def test_sources(tmp_path, text, kind, shown):
    source = Source.parse(text, tmp_path)
    assert (source.kind, str(source)) == (kind, shown)
    assert "s3cr" not in repr(source)


def test_a_url_is_no_path_even_where_paths_cannot_be_looked_up(tmp_path):
    assert Source.parse(f"rtsp://me:{'s' * 300}@127.0.0.1", tmp_path / ("x" * 300)).kind == "stream"


def test_a_folder_named_like_a_camera_is_a_folder(tmp_path):
    (tmp_path / "usb").mkdir()
    assert Source.parse("usb", tmp_path).kind == "path"


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://me:s3cr/t@127.0.0.1/a",
        "rtsp://127.0.0.1:1#s3cr@127.0.0.1",
        "rtsp:/me:s3cr@127.0.0.1",
    ],
)
def test_a_mistyped_url_is_refused_without_its_password(trapline, tmp_path, url):
    done = trapline("run", "--source", url, "--state", tmp_path, "--until-done")
    assert done.status == 2
    assert "s3cr" not in done.err


def test_the_pi_gives_bgr_and_keeps_its_focus_and_exposure_until_the_light_changes(pi):
    camera = camera_of("picamera2")
    for light in (1, 0.95, 0.5):
        scene = pi.show((photo(INSECTS) * light).astype(np.uint8))
        assert np.array_equal(grab(camera), scene)
    camera.refocus()
    grab(camera)
    taken = pi.taken()
    assert [one["events"] for one in taken] == [["autofocus"], [], [], ["autofocus"]]
    first, second, dim, _ = (one["ExposureTime"] for one in taken)
    assert first == second < dim
    for one in taken:
        assert [one[key] for key in ("AfMode", "LensPosition", "AwbEnable", "held")] == [
            0,
            4.5,
            False,
            0,
        ]


def test_the_pis_focus_is_set_in_dioptres(pi):
    grab(camera_of("picamera2", focus_cm=20))
    assert [(one["LensPosition"], one["events"]) for one in pi.taken()] == [(5, [])]


@pytest.mark.parametrize(
    ("fault", "text", "cause"),
    [
        ("unplugged", "", "ribbon"),
        ("no-memory", "configure", "Cannot allocate memory.*smaller camera.size"),
        ("no-memory", "start", "Cannot allocate memory.*smaller camera.size"),
        ("broken", "", "numpy.dtype size changed"),
        ("hang", "", "stopped sending"),
        ("hang", "for ever", "no picture in 3 s"),
    ],
)
def test_a_cameras_fault_is_named_within_the_deadline_and_it_is_reopened(pi, fault, text, cause):
    camera = camera_of("picamera2", deadline_s=3)
    (pi.folder / fault).write_text(text)
    with pytest.raises(CameraError, match=cause):
        camera.poll()
    (pi.folder / fault).unlink()
    assert grab(camera).shape[1::-1] == SIZE


def test_a_missing_usb_camera_and_a_missing_gstreamer_are_named():
    with pytest.raises(CameraError, match="cable"):
        camera_of("/dev/video-none").poll()
    if not cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
        with pytest.raises(CameraError, match="GStreamer"):
            camera_of("csi").poll()


@pytest.fixture
def stream():
    """Motion JPEG that, like many cameras, begins with some stale frames."""
    view = SimpleNamespace(level=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=x")
            self.end_headers()
            for number in range(1000):
                data = encode_jpeg(np.full((48, 64, 3), view.level * (number > 10), np.uint8))
                head = f"--x\r\nContent-Type: image/jpeg\r\nContent-Length: {len(data)}\r\n\r\n"
                try:
                    self.wfile.write(head.encode() + data + b"\r\n")
                except OSError:
                    return
                time.sleep(0.01 * (number > 10))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        view.url = f"http://127.0.0.1:{server.server_port}/"
        yield view
        server.shutdown()


def test_each_capture_from_a_stream_shows_the_present(stream):
    camera = camera_of(stream.url, warm_up_s=0.5)
    for stream.level in (80, 200):
        assert grab(camera).mean() == pytest.approx(stream.level, abs=3)


def test_a_live_view_follows_a_stream_and_yields_to_a_capture(stream):
    def shown():
        camera.viewfinder.watch(lambda pixels: levels.append(round(pixels.mean(), -1)))
        camera.viewfinder.update()
        return levels[-1:]

    camera, levels = camera_of(stream.url, warm_up_s=0.5), []
    camera.schedule.advance(captured=True)
    for stream.level in (80, 200):
        wait_until(lambda: shown() == [stream.level])
    viewer = camera.viewfinder._worker.process
    assert grab(camera).mean() == pytest.approx(200, abs=3)
    assert viewer.poll() is not None


def test_a_snapshot_address_works(tmp_path):
    cv2.imwrite(str(tmp_path / "now.jpg"), photo(INSECTS))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert (
            grab(camera_of(f"http://127.0.0.1:{server.server_port}/now.jpg")).shape[1::-1] == SIZE
        )
        server.shutdown()


def test_a_silent_stream_raises_an_alert_that_holds_no_password(trapline, tmp_path, broker):
    subscriber = broker.start().subscribe()
    (tmp_path / "trap.toml").write_text("[camera]\ndeadline_s = 3")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"rtsp://me:s3cr@127.0.0.1:{silent.getsockname()[1]}/s3cr"
        options = ["--config", tmp_path / "trap.toml", "--state", tmp_path, "--broker", broker.url]
        done = trapline("run", "--source", url, *options, "--until-done")
    subscriber.wait_for_status("stopped")
    assert done.status == 1
    assert [one["condition"] for one in subscriber.messages("alerts")] == ["source_lost"]
    assert subscriber.messages("health")[-1]["camera"] == "lost"
    assert "s3cr" not in done.err + str([message.payload for message in subscriber.received])


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "2026-06-01T1000Z.avi"
    writer = cv2.VideoWriter(
        str(path), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), 5, SIZE
    )
    writer.set(cv2.VIDEOWRITER_PROP_QUALITY, 98)
    for number in (4, 4, 6, 6, 8, 8, 8, 8):
        writer.write(photo(INSECTS[:number]))
    writer.release()
    return path


def test_a_video_is_counted_once_on_its_own_time_scale(trapline, tmp_path, video):
    (tmp_path / "trap.toml").write_text('state = "s"\n[camera]\nvideo_frame_s = 1800')
    config = ["--config", tmp_path / "trap.toml"]
    for path in (video, shutil.copy(video, tmp_path / "copy.avi")):
        assert trapline("run", "--source", path, *config, "--until-done").status == 0
    (card,) = json.loads(trapline("report", *config, "--json").out)["cards"]
    assert (card["opened"], sum(card["counts"].values())) == ("2026-06-01T10:00:00.000Z", 6)
    assert sum(day["observed_hours"] for day in card["days"]) == 3.5


@pytest.mark.parametrize(("ended", "is_dated"), [("01T10:00:02", True), ("08T10:00:00", False)])
def test_a_videos_frame_rate_dates_it_only_if_its_file_ended_in_time(video, ended, is_dated):
    os.utime(video, (clock.parse(f"2026-06-{ended}Z").timestamp(),) * 2)
    assert [frame.is_dated for frame in camera_of(str(video)).poll()] == [is_dated] * 8


def test_a_cut_video_and_a_file_that_is_none_are_named(trapline, tmp_path, video):
    command = ["run", "--source", video, "--state", tmp_path / "s", "--until-done"]
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    done = trapline(*command)
    assert (done.status, "truncated" in done.err) == (1, True)
    video.write_text("not a video")
    assert trapline(*command).status == 2


def test_only_the_region_of_interest_counts_and_boxes_stay_in_the_photos_pixels(tmp_path, model):
    inside, outside = insect("fly", 700, 400), insect("fly", 100, 100)
    with replay(tmp_path, model, roi=(0.3, 0.25, 1, 1)) as trap:
        trap.show(photo([insect("whitefly", 400, 300)]))
        assert total(trap.show(photo([insect("whitefly", 400, 300), inside, outside])), "new") == 1
        (message,) = trap.messages("abstentions")
    xmin, ymin, xmax, ymax = message["box"]
    assert ((xmin + xmax) / 2, (ymin + ymax) / 2) == pytest.approx((700, 400), abs=10)


def test_the_cards_size_gives_lengths(tmp_path, model):
    def on_a_bench(insects):
        return exposed(
            cv2.copyMakeBorder(photo(insects), 80, 80, 0, 0, cv2.BORDER_CONSTANT, value=(40,) * 3)
        )

    bugs = scatter(6, kinds=["nesidiocoris"])
    with replay(tmp_path, model, size_mm=(SIZE[0] / 13, SIZE[1] / 13)) as trap:
        trap.show(on_a_bench([]))
        trap.show(on_a_bench(bugs))
        lengths = sorted(one["length_mm"] for one in trap.messages("catches")[0]["catches"])
    assert lengths == pytest.approx(sorted(bug.length_px / 13 for bug in bugs), rel=0.15)


@pytest.fixture
def clocks(monkeypatch):
    """The wall clock and the monotonic one, which pass together unless a test moves one."""
    state = SimpleNamespace(wall=datetime(2026, 3, 28, tzinfo=timezone.utc), monotonic=1000.0)
    monkeypatch.setattr(clock, "now", lambda: state.wall)
    monkeypatch.setattr(schedule, "time", SimpleNamespace(monotonic=lambda: state.monotonic))

    def captures(plan, minutes):
        taken = []
        for _ in range(minutes):
            if plan.is_due():
                plan.advance(captured=True)
                taken.append(state.wall.astimezone(ZONE))
            state.wall += timedelta(minutes=1)
            state.monotonic += 60
        return taken

    state.captures = captures
    return state


@pytest.mark.parametrize(
    ("start", "times"), [((3, 28), ["01", "03"]), ((10, 24), ["01", "02", "02", "03"])]
)
def test_hours_are_local_through_daylight_saving(clocks, start, times):
    clocks.wall = datetime(2026, *start, 12, tzinfo=timezone.utc)
    plan = Schedule(3600, Hours(60, 240), ZONE)
    promised = plan.next_capture()
    taken = clocks.captures(plan, 24 * 60)
    assert [f"{one:%H}" for one in taken] == times
    assert taken[0] == promised


@pytest.mark.parametrize("jump", [timedelta(days=-20_000), timedelta(hours=-3), timedelta(days=9)])
def test_a_clock_jump_neither_stops_nor_hurries_captures(clocks, jump):
    plan = Schedule(600, None, ZONE)
    taken = clocks.captures(plan, 25)
    clocks.wall += jump
    assert (len(taken), len(clocks.captures(plan, 35))) == (3, 3)


def test_hours_may_span_midnight_and_a_wrong_clock_keeps_none(clocks):
    plan = Schedule(3600, Hours(22 * 60, 60), ZONE)
    assert [one.hour for one in clocks.captures(plan, 24 * 60)] == [22, 23, 0]
    plan.clock_trusted = False
    assert len(clocks.captures(plan, 24 * 60)) == 24
