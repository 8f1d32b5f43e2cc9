"""`trapline demo`"""

import json
import tempfile
from argparse import Namespace
from pathlib import Path

from trapline.arrays import Pixels
from trapline.cameras.simulated import SimulatedCamera, draw_card
from trapline.cli import SOME_FAILED, SUCCESS
from trapline.config import TrapConfig
from trapline.files import ANNOTATED, make_folder
from trapline.mqtt.outbox import Stored
from trapline.settings import load_settings
from trapline.trap import open_trap
from trapline.vision.annotate import annotate
from trapline.vision.photo import encode_jpeg
from trapline.vision.results import PhotoCount

DRAWN = {"whitefly": 24, "macrolophus": 7, "nesidiocoris": 4, "fly": 3}


def demo(args: Namespace) -> int:
    card = draw_card(DRAWN)
    photo, picture = args.out / "simulated-card.jpg", args.out / f"simulated-card{ANNOTATED}"

    def save_picture(pixels: Pixels, result: PhotoCount) -> None:
        if result.quality == "ok":
            picture.write_bytes(encode_jpeg(annotate(pixels, result, note="SIMULATED")))

    with tempfile.TemporaryDirectory() as state:
        config = load_settings(
            TrapConfig, None, trap_id="demo", state=Path(state), mqtt={"broker": args.broker}
        )
        make_folder(args.out)
        photo.write_bytes(encode_jpeg(card.pixels))
        print("This card is simulated. Its insects are drawings, so it shows no real accuracy.")
        print("Drawn:", ", ".join(f"{number} {kind}" for kind, number in DRAWN.items()) + ".")
        print(
            "The model has no name for a fly, and should abstain. Then the lamp fails.\n",
            flush=True,
        )
        with open_trap(config) as trap:
            trap.run(SimulatedCamera(card), until_done=True, on_frame=save_picture)
            undelivered = args.broker and trap.outbox.depth()
            print("\nMQTT messages" + ("" if args.broker else " (add --broker to publish them)"))
            for message in trap.outbox.everything():
                print(f"\n{message.topic} {_abridged(message)}")
    print(f"\nThe simulated photo:   {photo}\nThe annotated picture: {picture}")
    return SOME_FAILED if trap.had_failures or undelivered else SUCCESS


def _abridged(message: Stored) -> str:
    fields = json.loads(message.payload)
    if "jpeg" in fields:
        fields["jpeg"] = fields["jpeg"][:16] + "..."
    return json.dumps(fields)
