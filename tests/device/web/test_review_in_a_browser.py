"""Ten minutes in Review, on a phone."""

import pytest
from playwright.sync_api import expect

from support.browsing import PHONE, tab
from support.scenes import SIZE, photo, scatter

*INSECTS, MISSED = scatter(22, kinds=("fly", "fly", "fly", "whitefly"))
SHORT = {**PHONE, "viewport": {"width": 360, "height": 560}}
expect.set_options(timeout=30_000)


@pytest.fixture
def site(start_site):
    site = start_site()
    site.show(photo(INSECTS))
    return site


def press(page, name, answer):
    page.locator("#bar").get_by_role("button", name=name, exact=True).tap()
    expect(page.locator("#bar")).to_contain_text(answer)
    expect(page.locator("body.busy")).to_have_count(0)


def places(page):
    boxes = "all => all.map(one => [one.id, one.getBoundingClientRect().top])"
    return page.locator(".group label").evaluate_all(boxes)


def captions(page):
    return [text.strip() for text in page.locator(".said").all_inner_texts()]


def test_nothing_moves_through_naming_a_closer_look_going_back_and_a_reload(browser, site):
    with tab(browser, SHORT) as page:
        page.goto(site.url + "/review")
        tiles = page.locator(".group label")
        for index in (0, -2, -1):
            tiles.nth(index).tap()
        before = places(page)
        assert page.evaluate("scrollY") > 0
        page.get_by_text("Another species").tap()
        page.get_by_label("Its name").fill("=Bradysia")
        press(page, "Name", "would run it")
        expect(page.locator("#ticked b")).to_have_text("3 ticked")
        page.get_by_label("Its name").fill("Bradysia sp.")
        page.get_by_label("Its name").press("Enter")
        expect(page.locator("#last")).to_contain_text("Named 3: Bradysia sp.")
        assert places(page) == before
        assert set(site.catches("Bradysia sp.")) == {before[index][0] for index in (0, -2, -1)}

        tiles.nth(-4).tap()
        before = places(page)
        page.get_by_role("link", name="Look closer").tap()
        page.get_by_label("Zoom in").tap()
        page.wait_for_function("() => zoomed.getBoundingClientRect().width > 300")
        press(page, "Other insect", "Named 1: other insect")
        page.go_back()
        expect(tiles.nth(-4)).to_contain_text("other insect")
        assert places(page) == before

        tiles.nth(-4).tap()
        page.get_by_role("link", name="Look closer").tap()
        page.get_by_role("link", name="Next").tap()
        page.wait_for_url(f"**/catch/{before[-3][0]}?*")
        press(page, "Skip", "Skipped 1")
        page.get_by_role("link", name="Back").tap()
        expect(tiles.nth(-3)).to_be_in_viewport()
        page.reload()
        assert [id_ for id_, _ in places(page)] == [id_ for id_, _ in before]
        assert captions(page)[-4:] == ["✓ other insect", "skipped", *["✓ Bradysia sp."] * 2]
        page.get_by_role("link", name="Sort what is left").tap()
        expect(tiles).to_have_count(len(before) - 5)


def test_a_second_phone_overwrites_nothing_unseen_and_undoes_only_its_own(browser, site):
    with tab(browser) as ann, tab(browser) as bob:
        ann.goto(site.url + "/review")
        bob.goto(ann.url)
        first = ann.locator(".group label").first
        for index in (0, 1):
            bob.locator(".group label").nth(index).tap()
        first.tap()
        press(ann, "macrolophus", "Named 1: macrolophus")
        press(bob, "Not an insect", "changed elsewhere, to macrolophus")
        assert (captions(bob)[0], site.catches("debris")) == ("✓ macrolophus", [])
        expect(bob.locator("#ticked b")).to_have_text("1 ticked")

        bob.locator(".group label").first.tap()
        press(bob, "Not an insect", "Named 2: not an insect")
        expect(first).to_contain_text("not an insect")
        expect(ann.locator("#last")).to_contain_text("Named 1: macrolophus")
        press(bob, "Undo", "Undone")
        assert (captions(bob)[0], site.catches("debris")) == ("✓ macrolophus", [])


def test_a_missed_insect_is_added_under_the_last_of_many_species_which_is_renamed(browser, site):
    for number, catch in enumerate(site.catches(None)[:14]):
        site.name([catch], f"kind {number}")
    with tab(browser) as page:
        page.goto(site.url)
        scale = page.locator(".stage img").bounding_box()["width"] / SIZE[0]
        page.locator(".stage").tap(position={"x": MISSED.x * scale, "y": MISSED.y * scale})
        page.get_by_role("link", name="Add a missed insect").tap()
        page.get_by_role("button", name="kind 0").tap()
        expect(page.locator("#story")).to_contain_text("The trap had missed it")
        page.get_by_role("link", name="Back to the card").tap()
        expect(page.locator("#catch tr", has_text="kind 0").locator("td").last).to_have_text("2")

        page.goto(site.url + "/review/species")
        page.get_by_label("Change kind 0").tap()
        page.get_by_label("Its new name").fill("Kind 0 sp.")
        page.get_by_role("button", name="Rename").tap()
        expect(page.locator("#last")).to_contain_text("Renamed")
        assert site.cards()[0].counts["Kind 0 sp."] == 2
        press(page, "Undo", "Undone")
        assert site.cards()[0].counts["kind 0"] == 2
