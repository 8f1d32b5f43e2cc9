"""What the fleet knows of a position and its visits. Times are seconds since 1970.

The records are stored as JSON, so a field with a default can be added without a migration.
"""

from typing import NamedTuple

from msgspec import Struct, field

Box = tuple[float, float, float, float]
DAY_S = 86_400
# Photos that were taken within this time of each other are of one visit, in whatever order.
ONE_VISIT_S = 3600
# The names of a photo's stored parts: the card as a JPEG, and the map that the ledger compares.
# An insect's close-up is named by its row.
PICTURE, INK = "card", "ink"
MAX_CLOSE_UPS = 200
# What a side counts as if its photo shows only a part of it.
PART_OF_A_SIDE = 0.5


class Exposure(NamedTuple):
    """What was caught between two times. Every label that the model sought has a number."""

    start: float
    end: float
    counts: dict[str, int]
    abstentions: int
    # How many sides of the card it covers, and how many the card is known to have.
    sides: float = 1
    card_sides: int = 1
    # The card and the side, while it is the reading of a single one.
    side_id: str = ""

    def share(self, number: int, first: float, last: float) -> int:
        """Return the whole insects that fall to a part of its time. The parts add up exactly."""
        if (first, last) == (self.start, self.end):
            return number
        length = self.end - self.start
        before, after = (round(number * (time - self.start) / length) for time in (first, last))
        return after - before


class Position(Struct):
    """A place in the crop where one card after another hangs."""

    id: str
    name: str
    site: str | None = None
    retired: bool = False
    roles: dict[str, str] = field(default_factory=dict)
    # It rises with every change, so that a page can show which state it was made from.
    version: int = 0
    # The time of its last accepted visit.
    visited: float | None = None


class Mark(Struct, array_like=True):
    """An insect in a photo. Its box is in the pixels of the photo's maps."""

    box: Box
    label: str | None
    # For an insect with no label: its taxon, or else the model's guess.
    hint: str | None = None


class Match(Struct):
    """How a photo lies over one side of the card that hung at the last visit."""

    side: int
    # Otherwise the insects would fit, but are too few to prove that it is this card.
    is_sure: bool
    # The rows of the photo's marks that have landed since.
    new: list[int]
    # Where the side's other insects lie, which this photo does not show.
    missing: list[Box] = field(default_factory=list)
    # The photo leaves out much of what the side's last photo showed.
    is_partial: bool = False
    # It shows much that the side's last photo left out.
    shows_more: bool = False
    # Many of the side's known insects lie beyond it, whichever photo showed them.
    leaves_out: bool = False


class Photo(Struct):
    """One side of a card, as it was photographed."""

    # The digest of its file.
    id: str
    # The width and height of its maps, and the card's outline in them.
    size: tuple[int, int]
    outline: list[tuple[float, float]]
    marks: list[Mark]
    # These are made again whenever its position changes while its visit waits.
    matches: list[Match] = field(default_factory=list)
    # Those of the match that was accepted. On a side's first photo, all insects are new.
    new: list[int] = field(default_factory=list)
    missing: list[Box] = field(default_factory=list)


class Reading(NamedTuple):
    """A photo with those of its stored parts that are needed."""

    photo: Photo
    parts: dict[str, bytes]


class Counted(NamedTuple):
    """An upload, as the model has counted it."""

    readings: list[Reading]
    # None if the photos do not tell.
    taken: float | None
    # The role of each label that the model can give.
    roles: dict[str, str]


class Side(Struct):
    """One side of a card, by its latest photo."""

    photo_id: str
    photographed: float
    # That photo showed only a part of it.
    is_partial: bool = False
    # What that photo added, if it gave a number.
    caught: Exposure | None = None


class Card(Struct):
    id: str
    # None if nobody knows.
    hung: float | None
    sides: list[Side]


class Visit(Struct):
    """The one or two photos of an upload. It waits until someone accepts or discards it."""

    id: str
    position_id: str
    photo_ids: list[str]
    taken: float
    # Whether the photos told that time. If not, it is the time of the upload.
    is_dated: bool
    # The role of each label that the model could give.
    roles: dict[str, str]
    # The version of the position that its photos' matches were made for.
    compared_at: int = -1
    # It shows the card that hung before the present one.
    shows_earlier_card: bool = False
    # What the technician said in accepting it, in words.
    answer: str = ""
    # The card as this visit leaves it. None while the visit waits.
    card: Card | None = None
    # For each photo, what it adds. None if the time in which its insects landed is not known.
    caught: list[Exposure | None] = field(default_factory=list)


def close_ups(marks: list[Mark]) -> list[int]:
    """Return the rows of the unnamed insects that get a close-up, the largest first."""
    sizes = {
        row: (box[2] - box[0]) * (box[3] - box[1])
        for row, box in enumerate(mark.box for mark in marks)
        if marks[row].label is None
    }
    return sorted(sizes, key=lambda row: -sizes[row])[:MAX_CLOSE_UPS]
