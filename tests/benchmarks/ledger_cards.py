"""The real cards that the starter never trained on, taken apart for the simulator."""

from dataclasses import replace
from functools import cache

import cv2
from folds import DATA, RECIPE

from trapline.labels.folder import read_folder
from trapline.settings import load_settings
from trapline.simulator.card import SimulatedCard
from trapline_training.data.labels import Vocabulary
from trapline_training.data.take_apart import take_apart
from trapline_training.recipe import Recipe

# Each kind's folders, and which share of its photos is taken.
KINDS = {
    "greenhouse": (("greenhouse", "greenhouse-more"), 1),
    "field": (("field",), 1),
    "phone": (("phone-cards",), 4),
}
# A little more than a scan has. Larger frames only take longer to draw.
PIXELS = 2.5e6


@cache
def unseen_cards(kind):
    recipe, (folders, every) = load_settings(Recipe, RECIPE), KINDS[kind]
    photos = [photo for folder in folders for photo in read_folder(DATA / folder)]
    unseen = [one for one in photos if any(map(one.path.match, recipe.leave_out))]
    return [_reduced(take_apart(one, Vocabulary(recipe))) for one in unseen[::every]]


def _reduced(card):
    zoom = min(1, (3 * PIXELS / card.bare.size) ** 0.5)

    def smaller(pixels):
        return cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)

    insects = [
        replace(
            one,
            **{name: zoom * getattr(one, name) for name in ("x", "y", "length_px")},
            sprite=smaller(one.sprite),
        )
        for one in card.insects
    ]
    return SimulatedCard(smaller(card.bare), insects)
