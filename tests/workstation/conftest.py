import cv2
import pytest

from trapline.simulator.card import draw_card

LENGTH_PX = {"whitefly": 44, "macrolophus": 100, "fly": 110}


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """Five simulated cards with loose boxes in a CSV."""
    folder = tmp_path_factory.mktemp("labelled")
    rows = ["image,label,xmin,ymin,xmax,ymax"]
    for seed in range(5):
        card = draw_card(dict.fromkeys(LENGTH_PX, 5), seed=seed, size=(960, 640))
        cv2.imwrite(str(folder / f"card{seed}.jpg"), card.pixels)
        for kind, x, y in ((piece.kind, piece.x, piece.y) for piece in card.insects):
            half, label = LENGTH_PX[kind] / 2, "insect" if kind == "fly" else kind
            rows.append(f"card{seed}.jpg,{label},{x - half},{y - half},{x + half},{y + half}")
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder
