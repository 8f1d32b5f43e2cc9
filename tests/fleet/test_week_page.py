"""The first page and the weekly report, as a crop adviser uses them."""

import re
import time
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from support.browsing import PHONE, tab
from support.seasons import plain_card, season
from support.simulated_trap import SimulatedTrap
from support.stored import store
from trapline import clock
from trapline.config.address import Address
from trapline.web.access import Access
from trapline.web.server import listen, serving
from trapline_fleet.settings import FleetAlerts, ServiceConfig
from trapline_fleet.storage.tables import FACTS
from trapline_fleet.views.weeks.ahead import CountingAhead
from trapline_fleet.web.pages import fleet_app

ODD = "<script>alert(1)</script> \"é' {{7*7}}"
LIMITS = {"per_week": {"whitefly": 200}}


@pytest.fixture
def growers(database):
    now = clock.now()
    traps = [
        season("row-2", [69, 164, 345], now, "Almería"),
        season("row-10", [14, 14, 14], now, "Almería", others=[None] * 3),
        season("dark", [0, 0, 0], now, "Almería", blind=range(9)),
        season("east", [210, 250, 190], now, ODD, others=["nesidiocoris"]),
    ]
    store(database, [one for trap in traps for one in trap.deliveries])
    with database.writing() as connection:
        plain_card(connection, "door", [(7, 35), (7, 42)], now - timedelta(2), "Almería")
        FACTS.put(connection, [("pulse", str(time.time()))])


def app_of(database, tmp_path, limits=LIMITS, ahead=None):
    access = Access(Address("127.0.0.1", 0), tmp_path / "token")
    return fleet_app(database, ServiceConfig(), access, alerts=FleetAlerts(**limits), ahead=ahead)


@contextmanager
def opened(browser, app):
    listener = listen(Address("127.0.0.1", 0))
    with serving(app, listener), tab(browser, PHONE) as page:
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        yield page


def sheets_of(page, paper):
    return len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper)))


def test_an_adviser_finds_the_worst_trap_and_sends_a_report_in_a_browser(
    browser, database, growers, tmp_path
):
    def order():
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
        return page.locator("[scope=row] a").all_inner_texts()

    with opened(browser, app_of(database, tmp_path)) as page:
        assert "Most whitefly" in page.inner_text("h1")
        assert "row-2: 345 east: 190 door" in page.inner_text("main")
        assert order() == ["east", "row-2", "door", "row-10", "dark"]
        worst = " ".join(page.inner_text("tr:has-text('row-2')").split())
        assert re.fullmatch(r"row-2 ! at limit ▲ rising .* 345! \+181 from 164 0 200", worst)
        assert "blind" in page.inner_text("tr:has-text('dark')")
        assert "1 blind" in page.inner_text(".needs")
        page.click("thead >> text=Not named")
        page.wait_for_url("**sort=unnamed")
        assert order()[0] == "row-10"
        page.click(".choices >> text=nesidiocoris")
        page.wait_for_selector("h1:has-text('Most nesidiocoris')")
        page.go_back()
        page.click(".site >> text=Almería")
        page.wait_for_selector("h1:has-text('Most whitefly at Almería')")
        assert order() == ["row-10", "door", "row-2", "dark"]
        with page.expect_download() as download:
            page.click("text=This site's report")
        download.value.save_as(path := tmp_path / download.value.suggested_filename)
        assert path.name.startswith("trapline-almeria-20")
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(path.as_uri())
        order()
        report = page.inner_text("body")
        assert all(text in report for text in ("345!", "+181", "≈42", "dark blind"))
        assert "east" not in report.split()
        assert (asked, page.locator("script, a, form").count()) == ([path.as_uri()], 0)
        assert sheets_of(page, "A4") == 1


def crowd(database):
    """Store more traps, species and troubles than a report holds, all with long names."""
    labels = [f"species {number} " * 8 for number in range(9)]
    for number in range(60):
        name, start = f"{number} {'W' * 50}", clock.now() - timedelta(days=2)
        trap = SimulatedTrap(name, start, labels=labels, site=f"{number // 2} {ODD * 3}")
        trap.open_card()
        trap.frame(labels, minutes=24 * 60)
        trap.alert("card_full", "full " * 99)
        trap.alert("card_old", "old")
        trap.health(per_week=dict.fromkeys(labels, 1), camera="lost")
        store(database, trap.deliveries)
    with database.writing() as connection:
        plain_card(connection, "door", [(7, 35)], clock.now() - timedelta(3))


def test_the_longest_report_prints_on_two_sheets_in_a_browser(browser, database, tmp_path):
    crowd(database)
    limits = {"per_week": {"whitefly": 200, "thrips " * 12 + "larva": 1}}
    report = app_of(database, tmp_path, limits).test_client().get("/report").text
    with tab(browser) as page:
        page.set_content(report)
        assert page.locator("section").count() == 3
        assert "Of 61 traps" in page.inner_text("section")
        assert [sheets_of(page, paper) for paper in ("A4", "Letter")] == [2, 2]


def test_the_command_writes_the_same_report(db, database, growers, trapline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    now = time.time()
    monkeypatch.setattr("time.time", lambda: now)
    Path("fleet.toml").write_text("[alerts]\nper_week = { whitefly = 200 }\n")
    command = "fleet", "report", "--db", db, "--config", "fleet.toml"
    client = app_of(database, tmp_path).test_client()
    written = Path(trapline(*command, "--site", "almeria").out.strip())
    assert written.read_bytes() == client.get("/report?site=Almería").data
    trapline(*command, "--species", "all", "--out", "reports/all.html")
    assert Path("reports/all.html").read_bytes() == client.get("/report?species=all").data
    last = Path(trapline(*command, "--week", "last").out.strip())
    assert "week-of" in last.name
    assert last.read_bytes() == client.get(f"/report?week={last.stem[-10:]}").data
    for options, cause in (
        (["--week", "01/06/2026"], "such as 2026-06-01"),
        (["--week", "9999-12-31"], "today is"),
        (["--week", "2020-06-01"], "no trap has data"),
        (["--site", "Murcia"], "choose from"),
        (["--species", "white fly"], "'whitefly'"),
        (["--out", db], "ends in .html"),
        (["--csv"], "takes no --csv"),
    ):
        refused = trapline(*command, *options)
        assert (refused.status, cause in refused.err) == (2, True)


def test_old_links_and_misspelt_limits_say_what_is_wrong(database, growers, tmp_path):
    limits = {"per_week": {"whitfly": 5, "all": 9}, "sites": {"Almeria": {}, "almería": {}}}
    client = app_of(database, tmp_path, limits).test_client()
    assert "limits for Almeria, whitfly, but" in client.get("/").text
    assert "No trap has counted “thrips”" in client.get("/?species=thrips").text
    assert "so nothing is known" in client.get("/?q=dark").text
    assert "but not every trap was watched" in client.get("/?site=Almería&species=macrolophus").text
    # The mean of the traps that a search finds is not their site's.
    assert ["mean of 4" in client.get(path).text for path in ("/", "/?q=almeria")] == [True, False]
    assert "No trap matches" in client.get("/?site=gone").text
    assert "row-2" in client.get(f"/?sort=%00&part={10**30}&reverse=x").text
    assert client.get("/report?site=gone").status_code == 400


def test_a_fleet_with_only_old_data_opens_on_it_and_says_so_in_a_browser(
    browser, database, tmp_path
):
    sunday = datetime(2020, 6, 21, 23, 55, tzinfo=timezone.utc)
    store(database, season("old", [70, 70, 140], sunday, "Almería").deliveries, sunday.timestamp())
    ahead = CountingAhead(database, 2)
    ahead.histories.patience = 0
    with opened(browser, app_of(database, tmp_path, ahead=ahead)) as page:
        assert "Counting these weeks" in page.inner_text("h1")
        with ahead.running():
            page.wait_for_selector(".heat")
            said = page.inner_text(".past")
            assert "Not this week: 15 Jun to 21 Jun 2020" in said
            assert "no data after 21 Jun 2020" in said
            assert "silent" not in page.inner_text("main")
            assert (
                page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
            )
            page.click("text=Earlier")
            page.wait_for_selector(".past:has-text('8 Jun to 14 Jun 2020')")
            page.click(".site >> text=Almería")
            page.wait_for_selector("h1:has-text('at Almería')")
            assert "old: 80" in page.inner_text("main")
            with page.expect_download() as download:
                page.click("text=This site's report")
            assert download.value.suggested_filename == "trapline-almeria-week-of-2020-06-08.html"
            report = Path(download.value.path()).read_text()
            assert ("is of 8 Jun to 14 Jun 2020" in report, "silent" in report) == (True, False)
            page.click("[scope=row] a")
            page.wait_for_selector(".past:has-text('This chart ends on 14 Jun 2020')")
            page.go_back()
            page.fill("[type=date]", "2020-06-03")
            page.click("button:has-text('Go')")
            page.wait_for_selector(".past:has-text('1 Jun to 7 Jun 2020')")
            page.click(".past a:has-text('this week')")
            page.wait_for_selector(".needs:has-text('1 silent')")
            assert page.locator(".past, [rel=next]").count() == 0
