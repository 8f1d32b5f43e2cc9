"""The batches on which another back end or precision is held to the CPU's answers."""

import numpy as np

from trapline.bundle import Manifest, Network
from trapline.runners import Runner
from trapline.runners.probe import Probe, Profile
from trapline.simulator.card import draw_card
from trapline.vision.crop import crop
from trapline.vision.detect import TILE_PX
from trapline.vision.scale import GRID_PX
from trapline.vision.vote import BATCH, ROUND_VIEWS

_INSECTS = dict.fromkeys(("whitefly", "macrolophus", "nesidiocoris", "fly"), BATCH // 2)


def profile_of(network: Network, manifest: Manifest) -> Profile:
    if network == "detector":
        return Profile(*((1, side, side, 3) for side in (GRID_PX, 1024, TILE_PX)))
    side = manifest.classifier.crop_px
    return Profile(*((count, side, side, 3) for count in (1, ROUND_VIEWS, BATCH)))


def probe_of(network: Network, manifest: Manifest, reference: Runner) -> Probe:
    """Draw insects for the largest batch, the smallest and one between."""
    card = draw_card(_INSECTS, seed=0, size=(TILE_PX, TILE_PX))
    if network == "detector":
        tile = card.pixels[None]
        batches = [tile, tile[:, :GRID_PX, :GRID_PX], tile[:, :224, :416]]
    else:
        side, margin = manifest.classifier.crop_px, manifest.classifier.crop_margin
        boxes = [
            np.tile([one.x, one.y], 2) + one.length_px / 2 * np.array([-1, -1, 1, 1])
            for one in card.insects[::2]
        ]
        crops = np.stack([crop(card.pixels, box, side, margin) for box in boxes])
        batches = [crops, crops[-1:], crops[1:6]]
    return Probe(network, profile_of(network, manifest), batches, reference)
