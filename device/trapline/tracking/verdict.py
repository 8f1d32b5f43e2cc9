"""Decide whether a frame shows the card that the trap knows, another one, or neither."""

from dataclasses import dataclass
from typing import Literal

from trapline.tracking.comparison import FADED
from trapline.tracking.matching import MANY

Verdict = Literal["same", "another", "blocked", "blurred", "fogged", "unrecognised"]
# Shares of the card, and of its catches.
MAX_HIDDEN, _MAX_SMEARED = 0.4, 0.3


@dataclass(frozen=True)
class Evidence:
    """What was measured of one frame against one card."""

    # The catches whose places are in view. Of these, some have left, and some are only smudges.
    expected: int = 0
    gone: int = 0
    smeared: int = 0
    # How strongly the catches show, against the memory of them.
    contrast: float = 1
    # Insects in the frame that are no catch of the card.
    strangers: int = 0
    # The catches are in their pattern, across the card, beyond what luck would give.
    is_recognised: bool = False
    # The card has moved, and no pose was found that puts its marks in their places.
    is_misaligned: bool = False
    # The share of the card that something hides. It is 0 if nearly all catches show through that.
    hidden: float = 0
    # Its print, writing and dirt are gone, or its colour is another, or it hangs somewhere else.
    looks_different: bool = False
    # Something is sharp and strong: an insect, or else a mark on a ground that a card could have.
    is_clear: bool = False
    # It could be the card in a gust: its outline has moved, or the frame has as many insects.
    may_be_swinging: bool = False
    # The frame before showed the same, or was so long ago that waiting would cost hours.
    has_lasted: bool = False


def judge_card(seen: Evidence) -> Verdict:
    """Weigh the signs of a change of card, and then the proof that the view can be believed."""
    if seen.smeared >= max(MANY, _MAX_SMEARED * seen.expected, seen.strangers):
        return "blurred"
    if seen.is_recognised and seen.contrast < FADED and not seen.is_clear:
        return "fogged"
    is_hidden = seen.hidden > MAX_HIDDEN
    if is_hidden and (seen.is_recognised or seen.strangers < MANY):
        return "blocked"
    # Strangers are only arrivals, unless the card's own insects have gone as they came.
    change = seen.gone + bool(seen.gone) * seen.strangers / 4
    change += MANY * (seen.looks_different or is_hidden)
    if seen.is_recognised or change < MANY:
        return "unrecognised" if seen.is_misaligned and not seen.has_lasted else "same"
    # A frame with nothing in it may be fog or a cover, however long it lasts.
    is_sure = seen.has_lasted or (seen.strangers and not seen.may_be_swinging)
    return "another" if seen.is_clear and is_sure else "unrecognised"
