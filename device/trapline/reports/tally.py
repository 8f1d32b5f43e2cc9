"""What some frames of one card showed. Tallies add up to the same in any order."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(slots=True)
class Tally:
    """Some frames of one card on one day or in one week, and what landed in them.

    The fleet stores these as JSON, so a new field needs a default.
    """

    usable: int = 0
    unusable: int = 0
    # The card's first usable frame is among them, and could show no arrival.
    is_first: bool = False
    # What their models could name.
    sought: list[str] = field(default_factory=list)
    caught: dict[str, int] = field(default_factory=dict)
    abstentions: int = 0
    # The earliest and the latest trusted time of a usable frame, in seconds since 1970.
    first: float | None = None
    last: float | None = None

    def add_frames(self, is_usable: bool, labels: Iterable[str], number: int = 1) -> None:
        if is_usable:
            self.usable += number
            if labels != self.sought:
                self.sought = list(dict.fromkeys((*self.sought, *labels)))
        else:
            self.unusable += number

    def add_look(self, time: float | None) -> None:
        """Note the time of a usable frame, if it is known."""
        if time is not None:
            self.first, self.last = min(time, self.first or time), max(time, self.last or time)

    def add_catches(self, label: str | None, number: int) -> None:
        if label is None:
            self.abstentions += number
        elif total := self.caught.pop(label, 0) + number:
            self.caught[label] = total

    def add(self, other: "Tally") -> None:
        self.add_frames(True, other.sought, other.usable)
        self.unusable += other.unusable
        self.is_first |= other.is_first
        self.add_look(other.first)
        self.add_look(other.last)
        for label, number in (*other.caught.items(), (None, other.abstentions)):
            self.add_catches(label, number)
