"""A technician looks into a card's past, in Chromium."""

import re

from playwright.sync_api import expect

from support.browsing import PHONE, tab
from support.scenes import SIZE, photo, scatter

INSECTS = scatter(8, kinds=("nesidiocoris", "nesidiocoris", "nesidiocoris", "fly"))
expect.set_options(timeout=30_000)


def lies_at(page, place):
    page.wait_for_function(
        """place => {
            const now = document.querySelector('.stage img').getBoundingClientRect();
            return ['x', 'y', 'width'].every(key => Math.abs(now[key] - place[key]) <= 1);
        }""",
        arg=place,
    )


def test_follow_a_stranger_back_to_its_landing_in_a_browser(browser, start_site):
    site = start_site()
    for days_ago, number in ((4, 3), (3, 4), (2, 4), (1, 6)):
        site.show(photo(INSECTS[:number]), days_ago)
    with tab(browser) as page:
        page.goto(site.url)
        page.locator(".stage").evaluate("stage => stage.scrollIntoView({block: 'center'})")
        picture, fly = page.locator(".stage img").bounding_box(), INSECTS[3]
        scale = picture["width"] / SIZE[0]
        page.touchscreen.tap(picture["x"] + fly.x * scale, picture["y"] + fly.y * scale)
        page.get_by_role("link", name="See when it landed").tap()
        news, slider = page.locator("#news"), page.get_by_label("Which photo")
        expect(news).to_have_text(re.compile("Landed between .*: 1 not named"))
        assert page.locator(".stage img").bounding_box()["width"] > PHONE["viewport"]["width"]
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
        page.get_by_label("Later arrival").tap()
        expect(news).to_contain_text("2 nesidiocoris")
        page.get_by_label("Zoom in").tap()
        page.get_by_label("Earlier photo").tap()
        expect(news).to_contain_text("Nothing new")

        page.locator("#followed a").scroll_into_view_if_needed()
        place = page.locator(".stage img").bounding_box()
        page.locator("#followed a").tap()
        page.get_by_role("button", name="macrolophus").tap()
        expect(page.locator("h1")).to_contain_text("macrolophus")
        page.go_back()
        expect(page.locator("#followed")).to_contain_text("macrolophus")
        expect(slider).to_have_value("2")
        lies_at(page, place)

        # The tab goes stale.
        min((site.config.state / "history").iterdir()).unlink()
        slider.fill("0")
        expect(page.locator("#taken")).to_have_text("This photo is no longer kept.")
        expect(page.locator(".stage img")).to_be_hidden()
        page.go_back()
        expect(page.locator("#chosen")).to_contain_text("macrolophus")
