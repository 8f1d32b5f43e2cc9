"""Cards without a camera on a real collector that has no broker, from a phone."""

import json
import shutil
import socket
from contextlib import closing, suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.broker import free_port, wait_until
from support.browsing import tab
from support.plain_cards import date_of, snap
from support.scenes import scatter
from trapline.bundle import STARTER
from trapline.config.address import Address
from trapline.web.access import Access
from trapline.web.server import listen, serving
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.database import Database
from trapline_fleet.storage.visits import read_exposures, read_positions
from trapline_fleet.web.pages import fleet_app


def status_of_headers(port, path, *headers):
    """Send no body at all, so that an answer proves that none was waited for."""
    lines = [f"POST {path} HTTP/1.1", "Host: 127.0.0.1", "Expect: 100-continue", *headers, "", ""]
    with socket.create_connection(("127.0.0.1", port), timeout=30) as link:
        link.sendall("\r\n".join(lines).encode())
        return int(link.makefile("rb").readline().split()[1])


def test_a_large_body_is_read_only_for_an_upload_with_the_token(database, tmp_path):
    access = Access(Address("127.0.0.1", 0), tmp_path / "token", hosts=("proxy",))
    token, large = f"Authorization: Bearer {access.token()}", "Content-Length: 60000000"
    cases = [
        (100, "/cards/upload", token, large),
        (401, "/cards/upload", large),
        (401, "/cards/upload", "Transfer-Encoding: chunked"),
        (403, "/cards/upload", token, large, "Sec-Fetch-Site: cross-site"),
        (413, "/cards/upload", token, "Content-Length: 60000001"),
        (413, "/cards", token, large),
    ]
    listener = listen(access.address)
    with serving(fleet_app(database, ServiceConfig(), access), listener):
        found = [status_of_headers(listener.getsockname()[1], *case[1:]) for case in cases]
    assert found == [case[0] for case in cases]


def test_a_model_that_is_no_bundle_is_refused_at_the_start(trapline, broker, tmp_path):
    done = trapline("collect", "--broker", broker.url, "--db", tmp_path / "db", "--model", tmp_path)
    assert (done.status, "is not a bundle" in done.err) == (2, True)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def children_of(process):
    files = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [pid for file in files for pid in file.read_text().split()]


def has_ended(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    return True


@pytest.fixture
def own_bundle(tmp_path):
    manifest = shutil.copytree(STARTER, tmp_path / "bundle") / "manifest.json"
    fields = json.loads(manifest.read_text())
    next(one for one in fields["species"] if one["label"] == "whitefly")["label"] = "mosca blanca"
    manifest.write_text(json.dumps(fields))


@pytest.mark.usefixtures("own_bundle")
def test_a_card_is_counted_across_a_restart_in_a_browser(browser, spawn, broker, tmp_path):
    def start():
        collector = spawn("collect", "--config", config, "--broker", broker.url)
        wait_until(lambda: is_listening(port), 60)
        return collector

    def send(content):
        file = {"name": "image.jpg", "mimeType": "image/jpeg", "buffer": content}
        page.set_input_files("[name=front-camera]", file)
        page.get_by_role("button", name="Count the card").click()

    port, config = free_port(), tmp_path / "fleet.toml"
    web = f'web = {{ listen = "127.0.0.1:{port}", hosts = ["proxy"] }}'
    config.write_text(f'db = "fleet.db"\ntimezone = "UTC"\n{web}\ncards.model = "bundle"')
    collector, token = start(), tmp_path / "fleet.db.token"
    wait_until(token.exists)
    with tab(browser) as page:
        page.goto(f"http://127.0.0.1:{port}/?token={token.read_text().strip()}")
        page.get_by_role("link", name="Cards", exact=True).click()
        page.get_by_label("Name").fill("Row 4")
        page.get_by_role("button", name="Add").click()
        assert children_of(collector) == []
        send(b"not a photo" * 30_000)
        expect(page.locator("#sending")).to_contain_text("cannot be read", timeout=60_000)
        send(snap(scatter(6, kinds=("whitefly", "whitefly", "fly")), days_ago=1))
        page.get_by_label("The date on which it was hung").fill(date_of(8))
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        counting = children_of(collector)
        collector.kill()
        collector.wait()
        wait_until(lambda: counting and all(map(has_ended, counting)))
        start()
        page.get_by_role("button", name="Accept").dblclick()
        expect(page.locator("main")).to_contain_text("In 7 days: 4 mosca blanca, 2 not named")
        page.go_back()
        expect(page.locator("main")).to_contain_text("In 7 days: 4 mosca blanca, 2 not named")
    with closing(Database(str(tmp_path / "fleet.db"))) as database, database.reading() as link:
        (position,) = read_positions(link)
        (exposure,) = read_exposures(link, [position.id], 0)[position.id]
    assert (exposure.counts["mosca blanca"], position.roles["mosca blanca"]) == (4, "pest")
