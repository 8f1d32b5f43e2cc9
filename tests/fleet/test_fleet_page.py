import csv
import html
import io
import json
import re
import time
from datetime import timedelta

import pytest

from support.browsing import DESKTOP, PHONE, tab
from support.simulated_trap import SimulatedTrap, altered, thumbnail
from support.stored import on_both, records, store
from trapline import clock
from trapline.config.address import Address
from trapline.web.access import Access
from trapline.web.server import listen, serving
from trapline_fleet.intake.reading import Delivery
from trapline_fleet.settings import ServiceConfig
from trapline_fleet.storage.tables import FACTS
from trapline_fleet.web.pages import TRAPS_A_PAGE, fleet_app
from trapline_fleet.web.trap import CARDS_A_PAGE, CROPS_A_PAGE

# MQTT keeps /, # and + out of a trap's ID.
ODD_ID = "=1 <img src=x onerror=alert(1)> \"' &amp; %s ?id=.."
ODD = "=SUM(1)+</script><script>alert(2)</script> \"';-- a/#+ {{7*7}} é"


def app_of(database, tmp_path, host="127.0.0.1"):
    return fleet_app(database, ServiceConfig(), Access(Address(host, 0), tmp_path / "token"))


@pytest.fixture
def client(database, tmp_path):
    return app_of(database, tmp_path).test_client()


@pytest.fixture
def odd(database):
    """A full trap with hostile text everywhere, a silent one and one that is well."""
    start = clock.now() - timedelta(days=3)
    trap = SimulatedTrap(ODD_ID, start, labels=(ODD, "whitefly"), site=ODD)
    trap.open_card()
    trap.frame([ODD, ODD, None], minutes=24 * 60)
    trap.deliveries[-2] = altered(trap.deliveries[-2], taxon=ODD)
    trap.frame(minutes=48 * 60)
    trap.alert("card_full", ODD)
    trap.health(roles={ODD: "pest"})
    silent, well = SimulatedTrap("gone", clock.now()), SimulatedTrap("well", clock.now())
    silent.open_card()
    silent.status("offline")
    well.open_card()
    junk = Delivery(f"trapline/{ODD_ID}/counts", ODD.encode())
    store(database, [*trap.deliveries, *silent.deliveries, *well.deliveries, junk])
    with database.writing() as connection:
        FACTS.put(connection, [("pulse", str(time.time()))])
    return trap


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_a_technician_goes_through_the_list(browser, database, odd, tmp_path, size):
    listener = listen(Address("127.0.0.1", 0))

    def shown():
        assert page.evaluate("document.documentElement.scrollWidth") <= size["viewport"]["width"]
        return page.inner_text("main")

    with serving(app_of(database, tmp_path), listener), tab(browser, size) as page:
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        assert ODD[:30] in shown()
        page.click("text=2 to check:")
        assert "2 of 3 need attention" in shown()
        assert page.locator(".traps .badge").all_inner_texts() == ["silent", "full"]
        page.click("text=1 full")
        page.click(".traps a")
        page.wait_for_selector(".plot canvas")
        assert page.inner_text("h1") == f"{ODD_ID} {ODD}"
        assert ODD in page.inner_text(".u-legend")
        assert shown().count(ODD) >= 4
        crop = page.locator(".crops img")
        crop.scroll_into_view_if_needed()
        assert crop.evaluate("image => image.decode().then(() => image.naturalWidth)") == 96
        page.click("nav >> text=Data")
        assert ODD in shown()
        page.click("nav >> text=Traps")
        page.fill("[name=q]", "GONE")
        page.click("text=Find")
        page.click(".traps a >> text=gone")
        page.click("text=Retire this trap")
        page.wait_for_selector("text=Put it back")
        page.click("nav >> text=Service")
        assert "1 of 2 needs attention" in shown()


@on_both
def test_downloads_are_safe_in_a_spreadsheet_and_keep_gaps(client, odd):
    def table(name, **query):
        response = client.get(f"/data/{name}.csv", query_string=query)
        saved_as = rf"attachment; filename=[\w.-]+-{name}-\d{{4}}-\d\d-\d\d\.csv"
        assert re.fullmatch(saved_as, response.headers["Content-Disposition"])
        return list(csv.reader(io.StringIO(response.data.decode("utf-8-sig"))))

    # A spreadsheet may also begin a cell after a semicolon.
    guarded = "'" + ODD.replace(";-", ";'-")
    for name in ("service", "days", "cards", "rejects"):
        cells = [cell for row in table(name) for cell in row]
        assert guarded in cells
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    header, *rows = table("days", id=ODD_ID)
    assert [row[header.index(guarded)] for row in rows] == ["", "2", "", ""]


def test_a_species_named_like_a_column_gets_a_column_of_its_own(db, database, trapline):
    trap = SimulatedTrap("one", clock.now(), labels=("complete", "state", "whitefly"))
    trap.open_card()
    trap.frame(["complete", "complete", "state"])
    store(database, trap.deliveries)
    days, cards = (
        list(csv.DictReader(io.StringIO(trapline("fleet", name, "--db", db, "--csv").out)))[-1]
        for name in ("days", "cards")
    )
    names = ("complete", "complete (species)", "state", "whitefly")
    assert [days[name] for name in names] == ["true", "2", "1", ""]
    assert (cards["complete"], cards["state (species)"]) == ("2", "1")


def test_the_command_line_has_the_same_tables(db, odd, trapline):
    lines = trapline("fleet", "days", "--db", db, "--trap-id", ODD_ID, "--json").out.splitlines()
    caught = [(json.loads(line)["counts"] or {}).get(ODD) for line in lines]
    assert caught == [None, 2, None, None]
    assert f"'{ODD_ID}".replace('"', '""') in trapline("fleet", "cards", "--db", db, "--csv").out
    assert "silent" in trapline("fleet", "--db", db).out
    assert trapline("fleet", "--db", db, "--trap-id", "nobody").status == 2
    assert "is not a file" in trapline("fleet", "--db", f"{db}.typo").err


@on_both
def test_crops_come_in_pages_and_go_once_they_are_named(client, database):
    trap = SimulatedTrap("..", clock.now())
    trap.open_card()
    ids = trap.frame([None] * (CROPS_A_PAGE + 2))
    trap.revise(ids[0], "whitefly")
    store(database, trap.deliveries)
    pages = [client.get(f"/traps/one?id=..&page={n}").text for n in (0, 1)]
    assert [page.count("<figure>") for page in pages] == [CROPS_A_PAGE, 1]
    crops = re.findall(r'<img src="([^"]+)"', "".join(pages))
    assert len(set(crops)) == CROPS_A_PAGE + 1
    assert client.get(html.unescape(crops[0])).data == thumbnail()
    for path in ("/traps/one", "/traps/one?id=%00", f"/traps/crop?store=%00&seq={10**30}"):
        assert client.get(path).status_code == 404
    assert client.get(f"/traps/one?id=..&days=-1&page={10**30}").status_code == 200


@on_both
def test_a_picture_is_dated_by_its_catch_and_no_card_is_left_out(client, database):
    trap = SimulatedTrap("a", clock.now() - timedelta(days=9))
    trap.open_card(already_there=[None])
    dates = [f"there by {trap.time.date()}"]
    for label in ("whitefly", None):
        trap.frame([label], minutes=2 * 24 * 60)
        dates.insert(0, str(trap.time.date()))
    for _ in range(CARDS_A_PAGE):
        trap.open_card()
        trap.frame(minutes=6 * 60)
    for catch_id in list(trap.catches)[:2]:
        trap.revise(catch_id, None)
    store(database, trap.deliveries)
    page = client.get("/traps/one?id=a").text
    assert re.findall(r"<br>(.*)</figcaption>", page) == dates
    older = client.get(html.unescape(re.findall(r'href="([^"#]+)#cards">Older', page)[0])).text
    assert (page.count("<td>closed"), older.count("<td>closed")) == (CARDS_A_PAGE - 1, 1)


def test_search_and_order_are_as_people_type_and_count(client, database):
    sites = {"row-10": "Almería", "row-2": "Almería", "Row_17": "Ørsted", "b": None}
    for trap_id, site in sites.items():
        store(database, [SimulatedTrap(trap_id, clock.now(), site=site).health()])

    def found(path, search):
        page = client.get(path, query_string={"q": search, "sort": "name"}).text
        return list(dict.fromkeys(re.findall(r'/traps/one\?id=([^"]+)', page)))

    assert found("/traps", "") == found("/service", "") == ["b", "row-2", "row-10", "Row_17"]
    for path in ("/", "/traps"):
        assert found(path, "almeria") == ["row-2", "row-10"]
        assert found(path, " row 17") == found(path, "row17") == found(path, "orsted") == ["Row_17"]
        assert found(path, "Almeria row 2") == found(path, "row-2, almería") == ["row-2"]
        assert found(path, "row 3") == []


def test_a_long_list_comes_in_pages(client, database):
    store(database, [Delivery(f"trapline/{n}/status", b"offline") for n in range(TRAPS_A_PAGE + 3)])
    assert client.get("/service").text.count("<li>") == TRAPS_A_PAGE
    # Release 0.4.0 had the list at the first address.
    assert client.get("/?need=silent&page=1", follow_redirects=True).text.count("<li>") == 3


def test_it_does_not_say_that_all_is_well_when_it_hears_nothing(client, database):
    trap = SimulatedTrap("a", clock.now())
    trap.open_card()
    store(database, trap.deliveries)
    assert "has not reached the broker" in client.get("/service").text
    assert "No trap needs" not in client.get("/service").text
    with database.writing() as connection:
        FACTS.put(connection, [("pulse", str(time.time()))])
    assert "No trap needs" in client.get("/service").text


def test_a_retired_trap_returns_when_it_is_heard(client, database):
    trap = SimulatedTrap("a", clock.now())
    store(database, [trap.health()])
    client.post("/traps/retire?id=a", data={"retired": "yes"})
    store(database, [trap.health()._replace(is_retained=True)])
    assert records(database, "service")[0]["need"] == "retired"
    store(database, [trap.health()])
    assert records(database, "service")[0]["need"] == "blind"


def test_the_access_rules_cover_every_route(database, odd, tmp_path):
    app = app_of(database, tmp_path, host="0.0.0.0")
    client = app.test_client()
    of_traps = ("/traps", "/traps/one?id=well", "/traps/crop")
    for path in ("/", "/report", "/service", *of_traps, "/data", "/data/days.csv"):
        assert client.get(path).status_code == 401
    token = {"Authorization": f"Bearer {(tmp_path / 'token').read_text().strip()}"}
    assert client.get("/", headers=token).status_code == 200
    assert client.get("/", headers={**token, "Host": "other.test"}).status_code == 403
    foreign = {**token, "Origin": "http://other.test"}
    assert client.post("/traps/retire?id=gone", headers=foreign).status_code == 403
