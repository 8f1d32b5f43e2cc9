"""The page as `trapline run` and `trapline demo` serve it. No fault of its own stops a count."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.request import urlopen

import cv2
from flask import Flask

from support.broker import free_port, wait_until
from support.running import running
from support.scenes import photo, scatter
from trapline.cameras.live import LiveCamera
from trapline.cameras.schedule import Schedule
from trapline.config import TrapConfig
from trapline.config.address import Address
from trapline.config.source import Source
from trapline.history.files import kept_names
from trapline.service.live_state import LiveState
from trapline.simulator import weather
from trapline.store.database import read_store, value
from trapline.web.page import host
from trapline.web.server import listen, serving


def get(port, path):
    with urlopen(f"http://127.0.0.1:{port}{path}", timeout=60) as answer:
        return answer.read()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def page_process(trap):
    children = " ".join(
        one.read_text() for one in Path(f"/proc/{trap.pid}").glob("task/*/children")
    )
    for pid in children.split():
        with suppress(OSError):
            if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes():
                return int(pid)


def test_a_hung_page_holds_up_no_frame_and_a_dead_one_comes_back(spawn, trapline, photos, tmp_path):
    def frames():
        with read_store(tmp_path / "state") as db:
            return value(db, "SELECT count(*) FROM frames")

    run, port = ["run", "--source", photos, "--state", tmp_path / "state"], free_port()
    trapline(*run, "--until-done")
    trap = spawn(*run, "--web", f"127.0.0.1:{port}")
    wait_until(lambda: is_listening(port))
    # The last run's photo.
    (link,) = re.findall(r'src="(/photo[^"]+)"', get(port, "/").decode())
    assert get(port, link).startswith(b"\xff\xd8")
    assert "check what fills the source folder" in get(port, "/").decode()
    trend = get(port, "/trend").decode()
    assert ("the trend ends there" in trend, "not over yet" in trend) == (True, False)

    page = page_process(trap)
    assert os.getpriority(os.PRIO_PROCESS, page) > os.getpriority(os.PRIO_PROCESS, trap.pid)
    os.kill(page, signal.SIGSTOP)
    try:
        cv2.imwrite(str(photos / "2026-06-05_10-00-00.jpg"), photo(scatter(5)))
        wait_until(lambda: frames() == 4)
    finally:
        os.kill(page, signal.SIGKILL)
    assert "5 Jun" in get(port, "/").decode()
    wait_until(lambda: len(kept_names(tmp_path / "state")) == 3)
    shown = re.findall(r'"marks": (.*)}', get(port, "/").decode())
    trap.kill()
    wait_until(lambda: not is_listening(port))

    # After that power cut, Now has the last photo, and not that of the clean stop before it.
    with running(tmp_path / "state") as site:
        now = site.client.get("/").text
        (link,) = re.findall(r'src="(/photo[^"]+)"', now)
        assert ("2026-06-05" in link, site.client.get(link).status_code) == (True, 200)
        marks = [json.loads(one) for one in (*shown, *re.findall(r'"marks": (.*)}', now))]
        assert [mark[0] for mark in marks[0]] == [mark[0] for mark in marks[1]]


def test_the_link_is_that_of_the_page_as_the_trap_serves_it(trapline, tmp_path):
    config = TrapConfig(state=tmp_path, web={"listen": "127.0.0.1:0", "hosts": ["proxy.test"]})
    with host.host_page(config, LiveState(config)):
        printed = trapline("page", "--state", tmp_path, "--new-token").out
        port, token = re.findall(r":(\d+)/\?token=(\S+)", printed)[0]
        assert (is_listening(int(port)), token) == (True, host.access_of(config).token())


def test_a_busy_port_stops_no_count(trapline, photos, tmp_path):
    with listen(Address("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        options = ["--source", photos, "--state", tmp_path / "state", "--web", address]
        done = trapline("run", *options, "--until-done")
    assert (done.status, f"cannot listen on {address}" in done.err) == (0, True)
    assert "3 whitefly" in done.err


def test_a_port_that_comes_free_is_taken(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("trapline.web.server._RETRY_S", 0.02)
    with listen(Address("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        config = TrapConfig(state=tmp_path, web={"listen": f"127.0.0.1:{port}"})
        with host.host_page(config, LiveState(config)):
            assert "cannot listen" in caplog.text
            time.sleep(0.2)
            taken.close()
            wait_until(lambda: is_listening(port))
            assert get(port, "/static/page.js")


def test_a_page_that_is_cut_off_from_its_trap_is_replaced(tmp_path, monkeypatch):
    def fail_once(self, page):
        monkeypatch.undo()
        cut_off.append(self._child)
        raise MemoryError

    cut_off, port = [], free_port()
    monkeypatch.setattr(host._Host, "_answer", fail_once)
    config = TrapConfig(state=tmp_path, web={"listen": f"127.0.0.1:{port}"})
    with host.host_page(config, LiveState(config)):
        wait_until(lambda: cut_off and not cut_off[0].is_alive())
        assert get(port, "/static/page.js")


def test_a_server_whose_loop_fails_answers_again(monkeypatch):
    def fail_once(*_):
        monkeypatch.undo()
        raise MemoryError

    app, listener = Flask("test"), listen(Address("127.0.0.1", 0))
    app.config["MAX_CONTENT_LENGTH"] = 1000
    app.add_url_rule("/", "home", lambda: "here")
    monkeypatch.setattr(select, "select", fail_once)
    with serving(app, listener):
        assert get(listener.getsockname()[1], "/") == b"here"


def test_two_traps_that_ask_for_no_address_each_get_a_port(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(host, "DEFAULT_ADDRESS", Address("127.0.0.1", free_port()))
    config = TrapConfig(state=tmp_path)
    with ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(host.host_page(config, LiveState(config)))
        ports = set(map(int, re.findall(r"127\.0\.0\.1:(\d+)", capsys.readouterr().err)))
        assert len(ports) == 2
        assert all(map(is_listening, ports))
    wait_until(lambda: not any(map(is_listening, ports)))


def test_the_demo_serves_its_page_until_it_is_told_to_stop(spawn, tmp_path):
    port = free_port()
    demo = spawn("demo", "--out", tmp_path, "--web", port)
    wait_until(lambda: is_listening(port), timeout_s=120)
    assert b"Not named (3)" in get(port, "/review")
    assert json.loads(get(port, "/install/live"))["focus"] > 1
    demo.send_signal(signal.SIGINT)
    assert demo.wait(30) == 0


def test_the_live_view_follows_the_camera_and_gives_it_up_before_a_capture(pi, tmp_path):
    def look():
        camera.viewfinder.update()
        view = window.view()
        return {check.name: check.result for check in view.checks} if view else {}

    config = TrapConfig(state=tmp_path, camera={"warm_up_s": 0})
    schedule, window = Schedule(600, None, None), LiveState(config)
    camera = window.camera = LiveCamera(Source("picamera2", "0"), config.camera, schedule)
    schedule.advance(captured=True)
    try:
        wait_until(lambda: look().get("focus") == "pass")
        pi.show(photo(scatter(12), weather.blurred))
        wait_until(lambda: look().get("focus") == "fail")
        assert not (pi.folder / "taken.jsonl").exists(), "the camera stays open"

        schedule._next_s = time.monotonic() + 4.9
        look()
        assert len(pi.taken()) == 1, "it is closed, although someone is watching"

        schedule._next_s = time.monotonic() + 600
        (pi.folder / "unplugged").touch()
        camera.viewfinder._rest_until_s = 0
        wait_until(lambda: look().get("camera") == "fail")
    finally:
        camera.viewfinder.close()


def test_only_the_pages_own_process_loads_flask():
    script = "import sys, trapline.cli.count, trapline.cli.run; sys.exit('flask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
