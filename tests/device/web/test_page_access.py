"""Who may open a page, and who may change things through it."""

import io
import re
import socket

import cv2
import numpy as np
import pytest

from trapline.config import TrapConfig
from trapline.config.address import Address
from trapline.service.live_state import LiveState
from trapline.web.access import announce
from trapline.web.page.app import create_page
from trapline.web.page.host import access_of

OPEN = {"listen": "0.0.0.0:8750"}


@pytest.fixture
def page(tmp_path):
    def make(**web):
        config = TrapConfig(state=tmp_path, trap_id="secret-bay", web=web)
        access = access_of(config)
        return create_page(config, access, LiveState(config)).test_client(), access

    return make


def routes(client, method):
    for rule in client.application.url_map.iter_rules():
        if method in rule.methods and rule.endpoint != "shared.static":
            yield re.sub("<.*>", "x", rule.rule)


def test_loopback_needs_no_token_and_answers_to_no_other_name(page, tmp_path):
    client, access = page()
    assert access.links() == ["http://127.0.0.1:8750/"]
    for host in ("localhost:8750", "127.0.0.1:9000", "[::1]:8750"):
        assert client.get("/install", headers={"Host": host}).status_code == 200
    for host in ("other.example", "127.0.0.1.other.example:8750", "192.168.1.9", "[", ""):
        assert client.get("/install", headers={"Host": host}).status_code == 403
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("web", [OPEN, {"listen": "[::]:80"}, {"hosts": ["proxy.example"]}])
def test_beyond_loopback_nothing_is_shown_or_changed_without_the_token(page, web):
    client, access = page(**web)
    wrong = {"query_string": {"token": "é"}, "headers": {"Authorization": "Bearer x"}}
    for method in ("GET", "POST"):
        for path in routes(client, method):
            answer = client.open(path, method=method, **wrong)
            assert (answer.status_code, "secret-bay" in answer.text) == (401, False), path
    assert access.token_file.stat().st_mode & 0o777 == 0o600
    right = {"Authorization": f"Bearer {access.token()}"}
    assert client.get("/install", headers=right).status_code == 200


def test_the_link_lets_a_browser_in_until_the_token_is_renewed(page, trapline, tmp_path):
    client, _ = page(**OPEN)
    options = ["page", "--state", tmp_path, "--web", OPEN["listen"]]
    (token,) = set(re.findall(r"http://[\d.]+:8750/\?token=(\S+)", trapline(*options).out))
    entry = client.get("/", query_string={"token": token})
    assert (entry.location, "HttpOnly" in entry.headers["Set-Cookie"]) == ("/", True)
    assert client.get("/install").status_code == 200
    assert token not in trapline(*options, "--new-token").out
    assert client.get("/install").status_code == 401


def test_a_cloned_sd_card_does_not_keep_its_token(page, tmp_path, monkeypatch):
    monkeypatch.setattr("trapline.web.access._SERIAL_NUMBER", serial := tmp_path / "serial")
    client, access = page(**OPEN)
    # Made as by a release that noted no board.
    first = {"Authorization": f"Bearer {access.token()}"}
    for number, status in (("1", 200), ("1", 200), ("2", 401)):
        serial.write_text(number)
        assert client.get("/install", headers=first).status_code == status
    assert access.token() == access.token()


def test_no_token_is_renewed_in_a_folder_that_has_none(trapline, tmp_path):
    done = trapline("page", "--state", tmp_path / "typo", "--web", OPEN["listen"], "--new-token")
    assert (done.status, done.out, "no token to replace" in done.err) == (2, "", True)
    assert not list(tmp_path.iterdir())


def test_the_printed_qr_code_reads_as_the_link(trapline, tmp_path):
    lines = trapline("page", "--state", tmp_path, "--web", "192.168.1.9:8750").out.splitlines()
    halves = [[[sign in half for sign in line] for half in ("█▀", "█▄")] for line in lines[1:]]
    modules = np.array(halves, np.uint8).reshape(-1, len(lines[1]))[:-1] * 255
    picture = cv2.resize(modules, None, fx=6, fy=6, interpolation=cv2.INTER_NEAREST)
    assert "?token=" in lines[0]
    assert cv2.QRCodeDetectorAruco().detectAndDecode(picture)[0] == lines[0].split()[-1]


def test_an_empty_token_file_lets_nobody_in(page):
    client, access = page(**OPEN)
    access.token_file.touch()
    assert client.get("/install?token=").status_code == 401


def test_with_a_token_a_foreign_host_is_still_refused(page):
    client, access = page(**OPEN, hosts=["Bay.example"])
    own = f"{socket.gethostname().partition('.')[0]}.local:8750"
    for host, status in (("10.0.0.7", 200), (own, 200), ("bay.example", 200), ("a.example", 403)):
        headers = {"Host": host, "Authorization": f"Bearer {access.token()}"}
        assert client.get("/install", headers=headers).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_no_other_site_can_change_anything(page, headers):
    client, _ = page()
    statuses = [client.post(path, headers=headers).status_code for path in routes(client, "POST")]
    assert set(statuses) == {403}
    assert client.post("/card/new", headers={"Origin": "http://localhost"}).status_code != 403


def test_the_token_stays_out_of_the_journal(page, monkeypatch):
    monkeypatch.setenv("JOURNAL_STREAM", "8:1")
    access, log = page(**OPEN)[1], io.StringIO()
    announce(access, log)
    assert "0.0.0.0:8750" in log.getvalue()
    assert access.token() not in log.getvalue()


def test_an_address_is_read_or_refused_with_its_form(trapline, tmp_path):
    read = [str(Address.parse(text)) for text in ("80", ":80", "[::]:80", "Bay-1.local:80")]
    assert read == ["127.0.0.1:80", "127.0.0.1:80", "[::]:80", "bay-1.local:80"]
    for text in ("0.0.0.0", "a:65536", "http://a:80", "a..b:80", ""):
        done = trapline("run", "--source", tmp_path, "--web", text)
        assert (done.status, "HOST:PORT" in done.err) == (2, True)
