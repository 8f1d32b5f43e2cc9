"""Photograph the trap's page at a phone's size, over a simulated week.

    python tools/manual_pictures/pages.py [PORT]

It needs the `dev` extra and Chromium.
"""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from trapline import clock
from trapline.simulator.card import draw_card
from trapline.simulator.scenery import printed
from trapline.simulator.timelapse import timelapse
from trapline.vision.photo import encode_jpeg

PICTURES = Path(__file__).parents[2] / "docs/pictures"
INSECTS = {"whitefly": 48, "macrolophus": 10, "nesidiocoris": 4, "fly": 10}
FRAMES, INTERVAL = 28, timedelta(hours=6)
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
SETTINGS = """
trap_id = "simulated"
state = "state"
[camera]
source = "photos"
"""


def main(port: str = "8750") -> None:
    with tempfile.TemporaryDirectory() as folder:
        _simulate_week(Path(folder, "photos"))
        (config := Path(folder, "trap.toml")).write_text(SETTINGS)
        run = [sys.executable, "-m", "trapline", "run", "--config", str(config)]
        subprocess.run([*run, "--until-done"], check=True, capture_output=True)
        with subprocess.Popen([*run, "--web", port], stderr=subprocess.PIPE, text=True) as trap:
            try:
                # The page is being served by the time that the model has loaded.
                assert trap.stderr and any("the model is" in line for line in trap.stderr)
                _visit(f"http://127.0.0.1:{port}")
            finally:
                trap.terminate()


def _simulate_week(folder: Path) -> None:
    folder.mkdir()
    card, now = draw_card(INSECTS, size=(2400, 1100)), clock.now()
    card = replace(card, bare=printed(card.bare))
    # Nothing lands in a time-lapse's last three frames, so they are left off.
    shots = timelapse([card], FRAMES + 3, now, already_there=0, disturbed=False, outdoors=True)
    for number, shot in enumerate(islice(shots, FRAMES), 1):
        taken = now - (FRAMES - number) * INTERVAL
        (folder / f"{taken:%Y%m%dT%H%M%SZ}.jpg").write_bytes(encode_jpeg(shot.pixels))


def _visit(address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=address, device_scale_factor=1.5, **PHONE)
        page.goto("/install")
        expect(page.locator("#viewer")).to_be_visible(timeout=60_000)
        expect(page.locator("#verdict")).not_to_contain_text("Checking", timeout=60_000)
        _save(page, "install")
        for name, path in ("now", "/"), ("trend", "/trend?days=7"):
            page.goto(path, wait_until="networkidle")
            _save(page, name)
        page.goto("/review", wait_until="networkidle")
        page.locator(".all").first.tap()
        page.wait_for_timeout(1000)
        _save(page, "review")


def _save(page: Page, name: str) -> None:
    page.screenshot(path=PICTURES / f"page-{name}.jpg", quality=70, animations="disabled")


if __name__ == "__main__":
    main(*sys.argv[1:])
