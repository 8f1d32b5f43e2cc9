"""The bar that shows an insect's size, since every picture is enlarged to fill its place."""

from collections.abc import Collection
from math import floor, log10
from typing import Literal, NamedTuple

from trapline.store.piles import Tile


class ScaleBar(NamedTuple):
    length: float
    unit: Literal["mm", "pixels"]

    @classmethod
    def for_all(cls, tiles: Collection[Tile]) -> "ScaleBar":
        """Choose one round length that fits on every picture, in millimetres if those are known."""
        in_mm = all(tile.mm_per_px for tile in tiles)
        metre = cls(1, "mm" if in_mm else "pixels")
        smallest = min(map(metre.side_of, tiles), default=1)
        power = 10 ** floor(log10(smallest))
        return metre._replace(length=power * max(n for n in (1, 2, 5) if n * power <= smallest))

    def side_of(self, tile: Tile) -> float:
        return tile.side_px * (tile.mm_per_px if tile.mm_per_px and self.unit == "mm" else 1)

    def percent_of(self, tile: Tile, margin: float) -> float:
        """Return the bar's share of a picture that is `margin` times as wide as its insect."""
        return round(100 * self.length / (margin * self.side_of(tile)), 1)

    def __str__(self) -> str:
        return f"{self.length:g} {self.unit}"
