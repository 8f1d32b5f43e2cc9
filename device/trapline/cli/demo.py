"""`trapline demo`"""

import json
import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np

from trapline import clock
from trapline.arrays import Pixels
from trapline.cameras.simulated import SimulatedCamera
from trapline.cli import SOME_FAILED, SUCCESS
from trapline.cli.run import stop_on_signals
from trapline.config import TrapConfig
from trapline.files import ANNOTATED, make_folder
from trapline.messages.kinds import Counts
from trapline.service.startup import open_trap
from trapline.settings import load_settings
from trapline.simulator import weather
from trapline.simulator.card import draw_card
from trapline.simulator.timelapse import Shot, timelapse
from trapline.store.outbox import Stored
from trapline.vision.annotate import annotate
from trapline.vision.framing import frame_card
from trapline.vision.outline import corners_of
from trapline.vision.photo import encode_jpeg
from trapline.vision.results import PhotoCount
from trapline.web.page.host import host_page

DRAWN = {"whitefly": 24, "macrolophus": 7, "nesidiocoris": 4, "fly": 3}
# What happens to each frame.
STORY = (None, None, weather.shadow, None, weather.hand, weather.dark, weather.sun, None)
# Over a week, so that there is a trend to show, with gaps and a catch of today.
MINUTES_AGO = (6 * 1440, 5 * 1440, 4 * 1440, 2 * 1440, 60, 40, 20, 0)


def demo(args: Namespace) -> int:
    photo, picture = args.out / "simulated-card.jpg", args.out / f"simulated-card{ANNOTATED}"
    usable: list[Pixels] = []

    def keep_last(pixels: Pixels, counts: Counts) -> None:
        usable[:] = [pixels] if counts.quality == "ok" else usable

    with tempfile.TemporaryDirectory() as state:
        config = load_settings(
            TrapConfig,
            None,
            trap_id="demo",
            state=Path(state),
            site={"name": "Simulated card"},
            mqtt={"broker": args.broker, "home_assistant": False},
            web={"listen": args.web},
        )
        make_folder(args.out)
        print("This card is simulated. Its insects are drawings, so it shows no real accuracy.")
        print("Drawn:", ", ".join(f"{number} {kind}" for kind, number in DRAWN.items()) + ".")
        print("Most land while the trap watches. It has no name for a fly, and should abstain.")
        print("A shadow, a hand and a failed lamp should change no count.\n", flush=True)
        with open_trap(config) as trap:
            trap.run(SimulatedCamera(_shots()), until_done=True, on_frame=keep_last)
            undelivered = args.broker and trap.outbox.depth()
            print("\nMQTT messages" + ("" if args.broker else " (add --broker to publish them)"))
            for message in trap.outbox.everything():
                print(f"\n{message.topic} {_abridged(message)}")
            for pixels in usable:
                size = pixels.shape[1], pixels.shape[0]
                insects = list(trap.ledger.on_card().values())
                manifest = trap.ledger.model.manifest
                card = corners_of(frame_card(pixels, manifest.detector).outline)
                result = PhotoCount.of(insects, manifest.labels, *size, None, card)
                photo.write_bytes(encode_jpeg(pixels))
                picture.write_bytes(encode_jpeg(annotate(pixels, result, note="SIMULATED")))
            print(f"\nThe last simulated photo: {photo}\nThe annotated picture:    {picture}")
            if args.web != "off" and (args.web or _is_watched()):
                stop_on_signals(trap)
                print("\nThe trap goes on, to serve its page. Ctrl-C ends it.", flush=True)
                with host_page(config, trap.live_state):
                    trap.run(SimulatedCamera(()), until_done=False)
    return SOME_FAILED if trap.had_failures or undelivered else SUCCESS


def _is_watched() -> bool:
    """Return whether a person is at the terminal, who can end the demo."""
    return os.isatty(0) and sys.stdout.isatty() and not os.environ.get("CI")


def _shots() -> Iterator[Shot]:
    now = clock.now().replace(microsecond=0)
    shots = timelapse([draw_card(DRAWN)], len(STORY), now, already_there=0.4, disturbed=False)
    for shot, effect, minutes in zip(shots, STORY, MINUTES_AGO, strict=True):
        shot = replace(shot, time=now - timedelta(minutes=minutes))
        if effect:
            pixels = effect(shot.pixels, np.random.default_rng(0))
            yield replace(shot, pixels=pixels, events=[effect.__name__])
        else:
            yield shot


def _abridged(message: Stored) -> str:
    fields = json.loads(message.payload)
    if "jpeg" in fields:
        fields["jpeg"] = fields["jpeg"][:16] + "..."
    if len(fields.get("catches", ())) > 2:
        fields["catches"][2:] = ["..."]
    return json.dumps(fields)
