"""From photos to a mail, through the commands."""

import io
import json
import subprocess
import sys

import cv2
import pytest
from PIL import Image

from support.broker import wait_until
from support.inboxes import SECRET
from support.scenes import photo, scatter


@pytest.fixture
def config(tmp_path):
    def write(*urls):
        (path := tmp_path / "trap.toml").write_text(
            'trap_id = "bay-1"\nstate = "state"\ntimezone = "Europe/Madrid"\n'
            '[site]\nname = "Almería"\n[camera]\nsource = "photos"\n[web]\nlisten = "off"\n'
            f"[alerts]\nper_day = {{ all = 4 }}\n[notify]\nurls = {json.dumps(urls)}",
            "utf-8",
        )
        return "--config", path

    (tmp_path / "photos").mkdir()
    for hour, number in ((10, 3), (11, 7)):
        cv2.imwrite(
            str(tmp_path / f"photos/2026-06-01_{hour}-00-00.jpg"), photo(scatter(7)[:number])
        )
    return write


def test_a_killed_trap_sends_its_alert_once_and_leaks_no_secret(
    config, spawn, trapline, webhook, mail, tmp_path
):
    options = config(webhook.ntfy_url, mail.start().url())
    webhook.start().answers.clear()
    webhook.status_of = lambda _: 502
    trap = spawn("run", *options)
    wait_until(lambda: webhook.tries and list(tmp_path.glob("state/receipt-*")), 60)
    trap.kill(), trap.wait()
    webhook.answers.set()
    done = trapline("run", *options, "--until-done")
    assert (done.status, "URL 1 (ntfy): it answered with an error (502)" in done.err) == (0, True)
    webhook.status_of = lambda _: 200
    assert trapline("run", *options, "--until-done").status == 0

    [(title, body, jpeg)] = mail.received
    assert webhook.received == mail.received
    assert title == "Over your limit: bay-1 (Almería)"
    assert body == (
        "Trap bay-1 (Almería): 4 new insects of all kinds in 24 hours; your limit is 4. "
        "Check their names under Review, then inspect the plants near the trap. "
        "This happened on Mon 1 Jun 2026 at 11:00 CEST."
    )
    assert Image.open(io.BytesIO(jpeg)).size == (516, 516)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").glob("trap.db*"))
    assert SECRET not in done.err and SECRET.encode() not in stored


def test_check_sends_a_test_only_when_asked(config, trapline, webhook, mail, monkeypatch):
    def notify_lines(*options):
        done = trapline("check", *options)
        assert SECRET not in done.out + done.err
        return done.status, [line for line in done.out.splitlines() if " notify " in line]

    for slow in ("_camera", "_model", "machine_checks"):
        monkeypatch.setattr(f"trapline.service.checks.{slow}", lambda _: ())
    options = config(webhook.start().url, mail.url())
    status, lines = notify_lines(*options)
    assert (status, [line[:4] for line in lines], webhook.tries) == (0, ["PASS"] * 2, 0)
    status, [good, bad] = notify_lines(*options, "--send-test")
    assert (status, good[:4], bad.endswith("it refused the connection")) == (1, "PASS", True)
    assert [(one.title, bool(one.jpeg)) for one in webhook.received] == [
        ("A test from trap bay-1", True)
    ]
    assert (
        notify_lines(*config(f"nfty://{SECRET}"))[0]
        == notify_lines(*config(), "--send-test")[0]
        == 1
    )
    assert trapline("run", *config(f"nfty://{SECRET}")).status == 2


def test_without_urls_apprise_is_never_loaded():
    script = (
        "import sys, trapline.cli.run; from trapline.config import TrapConfig; "
        "from trapline.notifications.targets import targets_of; "
        "targets_of(TrapConfig().notify); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"apprise", "requests"} & set(loaded)
