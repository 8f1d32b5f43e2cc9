"""Notice a card that is too large for its scan, and choose a finer one."""

from trapline.arrays import Boxes
from trapline.vision.boxes import lengths
from trapline.vision.framing import Viewport

# The detector draws no box much shorter than this. Where boxes pile up at that length, their
# insects are smaller still, and most of that size are missed.
_FLOOR_PX = 10
_SEVERAL, _SHARE = 3, 0.04
# This brings a card of 40 x 25 cm to the scale of one of 25 x 15.
_ZOOM = 1.6
# A photo that is scanned more finely than this has too few pixels left to show more.
_MAX_SCALE = 0.55


def closer_viewport(viewport: Viewport, boxes: Boxes) -> Viewport | None:
    """Return a finer viewport if the boxes, in the photo's pixels, call for one.

    Give it the doubtful boxes too: an insect that is too small scores low.
    """
    tiny = (lengths(boxes) * viewport.scale < _FLOOR_PX).sum()
    if viewport.scale > _MAX_SCALE or tiny < max(_SEVERAL, _SHARE * len(boxes)):
        return None
    return viewport._replace(scale=_ZOOM * viewport.scale)
