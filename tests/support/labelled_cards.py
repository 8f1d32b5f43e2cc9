"""Labelled sets of simulated cards, and a recipe that trains in seconds."""

import cv2

from trapline.simulator.card import draw_card

LENGTH_PX = {"whitefly": 44, "macrolophus": 100, "nesidiocoris": 110, "fly": 110}
SIZE = (1280, 800)
# From random weights, so that nothing is downloaded. In so few steps timm's smallest ResNet learns
# these cards well, where a MobileNet refuses a look-alike only by luck.
TINY = """
[classifier]
pretrained = false
model = "test_resnet"
steps = 400
batch = 32
crop_px = 32
learning_rate = 5e-3
"""


def write_cards(folder, seeds, insects, label_of, size=SIZE):
    """Simulated cards, with loose boxes in a CSV for the insects that get a label."""
    folder.mkdir(exist_ok=True)
    rows = ["image,label,xmin,ymin,xmax,ymax"]
    for seed in seeds:
        card = draw_card(insects, seed=seed, size=size)
        cv2.imwrite(str(folder / f"card{seed}.jpg"), card.pixels)
        for kind, x, y in ((piece.kind, piece.x, piece.y) for piece in card.insects):
            half = LENGTH_PX[kind] / 2
            if label := label_of(kind):
                rows.append(f"card{seed}.jpg,{label},{x - half},{y - half},{x + half},{y + half}")
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder
