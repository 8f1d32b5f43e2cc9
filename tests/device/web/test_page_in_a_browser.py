"""A technician's visit, in Chromium."""

import csv
import io
import json
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from support.browsing import DESKTOP, PHONE, tab
from support.scenes import SIZE, photo, scatter
from trapline.simulator import weather

INSECTS = scatter(9, kinds=("nesidiocoris", "nesidiocoris", "nesidiocoris", "fly"))
MARKUP = "=<img src=x onerror=alert(1)></script>\"'/#+;=1"
expect.set_options(timeout=30_000)


@pytest.fixture
def site(start_site):
    site = start_site(site={"name": MARKUP})
    site.show(photo(INSECTS[:4]), days_ago=3)
    site.show(photo(INSECTS[:5]), days_ago=2)
    site.show(photo(INSECTS[:5], weather.dark), days_ago=1)
    site.show(photo(INSECTS[:8]))
    return site


def row(page, name):
    return page.locator("#catch tr", has_text=name).locator("td").all_inner_texts()


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def test_zoom_in_on_an_insect_and_correct_it(browser, site):
    with tab(browser) as page:
        page.goto(site.url)
        assert (row(page, "nesidiocoris"), row(page, "not named")) == (["2", "6"], ["1", "2"])
        with page.expect_response(re.compile("full")) as sharp:
            page.get_by_label("Zoom in").tap()
        assert sharp.value.ok
        # The nearest to the middle is still in view.
        insect = min(
            INSECTS[:8], key=lambda one: abs(one.x - SIZE[0] / 2) + abs(one.y - SIZE[1] / 2)
        )
        page.locator(".stage").evaluate("stage => stage.scrollIntoView({block: 'center'})")
        picture = page.locator(".stage img").bounding_box()
        assert picture["width"] > 1.5 * PHONE["viewport"]["width"]
        scale = picture["width"] / SIZE[0]
        page.touchscreen.tap(picture["x"] + insect.x * scale, picture["y"] + insect.y * scale)
        name = "unfamiliar" if insect.kind == "fly" else insect.kind
        expect(page.locator("#chosen")).to_contain_text(name)
        page.locator("#chosen").tap()
        page.get_by_role("button", name="macrolophus").tap()
        expect(page.locator("h1")).to_contain_text("macrolophus")
        page.get_by_role("link", name="Back to the card").tap()
        expect(page.locator("#catch tr", has_text="macrolophus").locator("td").last).to_have_text(
            "1"
        )
        page.wait_for_function(
            """before => {
                const now = document.querySelector('.stage img').getBoundingClientRect();
                return Math.abs(now.x - before.x) <= 1 && Math.abs(now.width - before.width) <= 1;
            }""",
            arg=picture,
        )


def test_a_double_tap_does_not_undo_itself(browser, site):
    with tab(browser) as page:
        page.clock.set_fixed_time(1e9)
        page.goto(site.url + "/card")
        place = page.get_by_role("button", name="I changed the card").bounding_box()
        spot = place["x"] + 40, place["y"] + 20
        with page.expect_navigation():
            page.touchscreen.tap(*spot)
        assert "Undo" in page.evaluate("spot => document.elementFromPoint(...spot).innerText", spot)
        page.touchscreen.tap(*spot)
        page.reload()
        assert [card.closed is None for card in site.cards()] == [False, True]


def test_a_change_of_card_and_its_undo(browser, site):
    with tab(browser) as page:
        page.goto(site.url + "/card")
        press(page, "I changed the card")
        assert [card.closed is None for card in site.cards()] == [False, True]
        page.goto(site.url)
        assert row(page, "nesidiocoris") == ["2", "no data"]
        assert not page.locator(".stage").count()
        page.goto(site.url + "/card")
        page.clock.fast_forward(1000)
        press(page, "Undo")
        assert [card.closed for card in site.cards()] == [None]
        page.clock.fast_forward(1000)
        page.get_by_text("Take the undo back").click()
        press(page, "Redo")

        # This page offers an undo without a warning, and then goes stale.
        site.show(photo(INSECTS))
        page.clock.fast_forward(1000)
        press(page, "Undo")
        assert "has been photographed since" in page.get_by_role("alert").first.inner_text()
        assert len(site.cards()) == 2
        page.clock.fast_forward(1000)
        press(page, "Undo")

    # From a page that was loaded before the last change.
    (old,) = site.cards()
    for _ in range(2):
        site.client.post("/card/new", data={"card": old.card_id})
        site.show(photo(INSECTS))
    assert site.client.post("/card/undo", data={"card": old.card_id}).status_code == 409
    assert len(site.cards()) == 2


@pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
def test_text_stays_text_and_every_tab_fits_the_screen(browser, site, size):
    label, fly = "a=1+1 #&amp;'<b>\"/." + "w" * 40, site.catches(None)[-1]
    site.name([fly], label, role="pest")
    with tab(browser, size) as page:
        asked = []
        page.on("response", lambda answer: asked.append((answer.url, answer.status)))
        page.goto(site.url + "/trend")
        page.get_by_label("Note").fill(MARKUP)
        press(page, "Add note")
        expect(page.locator("#notes span")).to_have_text(MARKUP)
        pests, beneficials, _ = (one.inner_text() for one in page.locator(".u-legend").all())
        assert (label in pests, "macrolophus" in pests, "macrolophus" in beneficials) == (1, 0, 1)
        trend = json.loads(page.locator(".trend script").text_content())
        assert trend["panels"][0][1] == ["nesidiocoris", [None] * 4 + [1, None, 2]]
        remarks = [one.split(" (")[0] for one in trend["remarks"][4:]]
        assert remarks == ["", "no data", "not over yet"]

        review = "/review", f"/review/catch/{fly}", f"/review/species?label={quote(label)}"
        for path in ("/trend", "/", *review, "/review/species", "/card", "/install"):
            page.goto(site.url + path)
            expect(page.locator("header strong")).to_have_text(f"bay-1 · {MARKUP}")
            assert (
                page.evaluate("document.documentElement.scrollWidth") <= size["viewport"]["width"]
            )
            if path not in ("/card", "/install"):
                assert label in page.locator("main").inner_text(), path
            heights = "all => all.map(one => one.getBoundingClientRect().height)"
            assert min(page.locator("nav a, button:visible").evaluate_all(heights)) >= 44
            if path == "/":
                mark = page.locator("#catch tr", has_text="nesidiocoris").locator(".mark")
                assert trend["colours"][0][1] in mark.get_attribute("class")
        assert [url for url, status in asked if status >= 400 or not url.startswith(site.url)] == []

    header, *days = csv.reader(io.StringIO(site.client.get("/trend/days.csv").text))
    assert (label in header, days[-1][header.index("notes")]) == (
        True,
        f"'{MARKUP}".replace(";=", ";'="),
    )


def test_a_tab_goes_on_asking_after_an_outage_and_a_strange_answer(browser, start_site):
    site = start_site()
    with browser.new_context() as context:
        page = context.new_page()
        page.route("**/install/live", lambda route: route.abort())
        page.goto(f"{site.url}/install")
        expect(page.locator("#offline")).to_be_visible()
        with page.expect_event("pageerror"):
            page.route("**/install/live", lambda route: route.fulfill(json={"proxy": "busy"}))
        page.unroute("**/install/live")
        expect(page.locator("#verdict")).to_contain_text("Failed: camera")


def test_a_blind_camera_shows_no_zero_but_its_cause_and_remedy(browser, start_site):
    site = start_site()
    site.show(photo(INSECTS), days_ago=1)
    site.show(photo(INSECTS, weather.dark))
    with tab(browser) as page:
        page.goto(site.url)
        assert row(page, "macrolophus")[0] == "no data"
        expect(page.locator(".notice.bad:visible")).to_contain_text(re.compile("dark.*lamp", re.S))
        page.goto(site.url + "/install")
        expect(page.locator("#verdict")).to_have_text("Failed: light")
        site.show(photo(INSECTS))
        expect(page.locator("#verdict")).to_have_text("Not checked: broker. The rest pass.")
        assert page.locator("meter").evaluate("meter => meter.value") >= 1
        page.context.set_offline(True)
        expect(page.locator("#offline")).to_be_visible()
        expect(page.locator(".badge.good")).to_have_count(0)


def test_every_tab_has_one_status_and_a_stale_one_learns_it_in_a_browser(browser, start_site):
    site = start_site()
    site.show(photo(INSECTS))
    with tab(browser) as page:
        page.clock.install()
        page.goto(site.url)
        status = page.locator("#status")
        expect(status).to_have_text("The trap is working.")
        page.get_by_label("Zoom in").tap()
        expect(page.locator("#card.in-use")).to_be_visible()
        # The picture itself is good, so only the trap knows that the camera has hung.
        same = photo(INSECTS)
        assert [site.show(same).quality for _ in range(2)][-1] == "frozen"
        page.clock.fast_forward(6000)
        expect(status).to_contain_text("is frozen")
        expect(page.locator("#card.in-use")).to_be_visible()
        for path in ("/trend", "/history", "/review", "/card", "/install"):
            assert "the last photo is frozen" in site.client.get(path).text, path
        checks = site.client.get("/install/live").json["checks"]
        assert [one["result"] for one in checks if one["name"] == "camera"] == ["fail"]

        page.route("**/stamp*", lambda route: route.fulfill(status=401))
        page.clock.fast_forward(6000)
        expect(page.locator("#offline")).to_contain_text("link has been replaced")
        expect(status).to_be_hidden()
