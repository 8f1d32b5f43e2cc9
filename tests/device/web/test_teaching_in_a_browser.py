"""Name a few on the page, and the next to land are counted under that name. The card is drawn."""

from datetime import timedelta

import cv2
from playwright.sync_api import expect

from support.broker import free_port, wait_until
from support.browsing import tab
from support.scenes import photo
from support.teaching import INSECTS, KNOWN
from trapline import clock
from trapline.web.page.review.bundles import MAX_UPLOAD_BYTES

NAME = "Bradysia sp."
LATE = sum(one.kind == "fly" for one in INSECTS[KNOWN:])
expect.set_options(timeout=60_000)


def tick(page, catch_ids):
    """Tick those of the catches that the page shows, and return them."""
    shown = [one for one in catch_ids if page.locator(f"[id='{one}']").count()]
    for one in shown:
        page.locator(f"[id='{one}']").tap()
    return shown


def press(page, name, answer):
    page.locator("#bar").get_by_role("button", name=name, exact=True).tap()
    expect(page.locator("#last")).to_contain_text(answer)


def test_a_species_is_taught_counted_over_mqtt_and_passed_on(
    browser, broker, spawn, start_site, tmp_path
):
    def photograph(insects, hours_ago):
        name = f"{clock.now() - timedelta(hours=hours_ago):%Y%m%dT%H%M%SZ}.png"
        cv2.imwrite(str(photos / name), photo(insects))
        return wait_until(
            lambda: [one for one in heard.messages("/counts") if one["image"] == name], 120
        )[0]

    (photos := tmp_path / "photos").mkdir()
    heard, port = broker.start().subscribe(), free_port()
    options = "--source", photos, "--state", tmp_path / "first", "--broker", broker.url
    spawn("run", *options, "--web", f"127.0.0.1:{port}")
    first = photograph(INSECTS[:KNOWN], hours_ago=2)
    flies = [one["catch_id"] for one in heard.messages("/abstentions")]
    assert (len(flies), NAME in first["new"]) == (16, False)

    with tab(browser) as page:
        page.goto(url := f"http://127.0.0.1:{port}/review")
        tick(page, flies[:6])
        page.get_by_text("Another species").tap()
        page.get_by_label("Its name").fill(NAME)
        page.get_by_label("Its role").select_option("pest")
        press(page, "Name", f"Named 6: {NAME}")
        page.get_by_role("link", name=f"Perhaps {NAME}").tap()
        expect(page.locator("#standing")).to_contain_text("Not counted by itself yet")
        expect(page.locator(".group").first).to_contain_text("These teach it most")
        guessed = tick(page, flies)
        assert len(guessed) >= 8
        press(page, f"Yes, {NAME}", f"Named {len(guessed)}: {NAME}")

        # The trap tests itself against other insects that a person has named.
        for label in ("nesidiocoris", "macrolophus"):
            page.goto(f"{url}?pile=model:{label}")
            for group in page.locator(".all").all():
                group.tap()
            press(page, label, label)
        wait_until(lambda: "counts it by itself" in page.request.get(f"{url}/species").text(), 60)

        counts = photograph(INSECTS, hours_ago=1)
        assert (counts["new"][NAME], counts["abstentions"]["new"]) == (LATE, 0)
        landed = [row for one in heard.messages("/catches") for row in one["catches"]]
        landed = [row for row in landed if row["label"] == NAME]
        assert [row["by"] for row in landed] == ["taught"] * LATE

        assert f"auto: {NAME}" in page.request.get(url.removesuffix("review")).text()
        page.goto(f"{url}/species")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the taught bundle").tap()
        page.get_by_role("link", name="Named by the trap").tap()
        late = landed[0]["catch_id"]
        expect(page.locator(f"[id='{late}']")).to_contain_text(f"auto: {NAME}")
        tick(page, [late])
        press(page, "No", "Turned down 1")
        revised = wait_until(
            lambda: [
                row
                for one in heard.messages("/catches")
                for row in one["revisions"]
                if row["catch_id"] == late
            ]
        )
        assert revised[0]["label"] is None

        other = start_site()
        page.goto(f"{other.url}/review/species")
        page.locator("#bundle").set_input_files(tmp_path / "mosquitto.conf")
        expect(page.locator("#uploading")).to_contain_text("not a whole ZIP")
        page.locator("#bundle").set_input_files(download.value.path())
        expect(page.locator(".entry", has_text=NAME)).to_contain_text("pest")
        wait_until(lambda: "counts it by itself" in other.client.get("/review/species").text, 60)
        other.client.post(f"/review/species?label={NAME}", data={"forget": 1})
        assert "Forgotten" in other.client.get("/review/species").text
        page.goto(f"{other.url}/review/changes")
        upload = page.locator("form.entry", has_text="Uploaded")
        expect(upload).to_contain_text(", here")
        upload.get_by_role("button", name="Undo").tap()
        expect(page.get_by_text("Undone: Uploaded")).to_be_visible()


def test_an_upload_that_is_too_large_or_out_of_order_is_refused_at_once(start_site):
    site = start_site()

    def send(**query):
        return site.client.post("/review/bundle", query_string=query, data=b"x" * 10).status_code

    assert send(size=MAX_UPLOAD_BYTES + 1) == 413
    assert [send(upload="a", size=30), send(upload="b", size=30)] == [204, 204]
    assert [send(upload=name, size=30, offset=10) for name in "abb"] == [409, 204, 409]
    assert send(upload="b", size=30, offset=20) == 400
