"""Names for the arrays that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# Height x width x 3, uint8, in OpenCV's blue, green, red order.
Pixels: TypeAlias = NDArray[Any]
# One row a box: xmin, ymin, xmax, ymax.
Boxes: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]
