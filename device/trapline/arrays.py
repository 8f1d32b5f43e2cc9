"""Names for the arrays that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# Height x width x 3, uint8, in OpenCV's blue, green, red order.
Pixels: TypeAlias = NDArray[Any]
# One row a box: xmin, ymin, xmax, ymax.
Boxes: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]
# Whole numbers: rows of another array, or counts.
Indices: TypeAlias = NDArray[Any]
# True or false for each row of another array.
Mask: TypeAlias = NDArray[Any]
