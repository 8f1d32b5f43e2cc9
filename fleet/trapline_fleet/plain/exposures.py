"""Add up the sides of a card, which need not have been photographed at the same visits."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from trapline_fleet.plain.records import Exposure


def joined(sides: Sequence[Exposure]) -> list[Exposure]:
    """Return exposures that do not overlap, oldest first, with the same totals.

    A side that was left out at a visit spans several of them, and its catch is shared by time.
    """
    if all(one.end <= later.start for one, later in pairwise(sides)):
        return list(sides)
    times = sorted({time for side in sides for time in side[:2]})
    pieces: dict[tuple[float, float], Exposure] = {}
    for side in sides:
        within = times[bisect_left(times, side.start) : bisect_left(times, side.end) + 1]
        for span in pairwise(within):
            _, _, counts, abstentions = pieces.get(span) or Exposure(*span, {}, 0)
            for label, number in side.counts.items():
                counts[label] = counts.get(label, 0) + side.share(number, *span)
            abstentions += side.share(side.abstentions, *span)
            pieces[span] = Exposure(*span, counts, abstentions)
    return [pieces[span] for span in sorted(pieces)]
