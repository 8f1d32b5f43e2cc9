"""Choose how much more finely than usual a large card is scanned."""

import math
from collections.abc import Sequence

from trapline.arrays import Boxes
from trapline.vision.closer import closer_viewport
from trapline.vision.framing import Framing
from trapline.vision.outline import area

# A whitefly is then about 8 pixels of the scan long.
_SCAN_PX_PER_MM = 6
# Less is not worth a change, and more would take too much memory.
_LEAST_ZOOM, _MOST_ZOOM = 1.1, 2.0


def zoom_for(framing: Framing, boxes: Boxes, size_mm: Sequence[float] | None) -> float:
    """Return the zoom that a card's size, or else its insects' boxes in the photo, call for.

    A card is zoomed only once, since each change of scale shifts its insects' scores.
    """
    viewport = framing.viewport
    if viewport.zoom > 1:
        return viewport.zoom
    if size_mm:
        px_per_mm = math.sqrt(sum(map(area, framing.outlines)) / math.prod(size_mm))
        zoom = min(_SCAN_PX_PER_MM / px_per_mm, 1) / viewport.scale
        if zoom >= _LEAST_ZOOM:
            return min(zoom, _MOST_ZOOM)
    closer = closer_viewport(viewport, boxes)
    return closer.scale / viewport.scale if closer else 1.0
