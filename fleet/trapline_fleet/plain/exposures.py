"""Add up the sides of a card, which need not have been photographed at the same visits."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from trapline_fleet.plain.records import Exposure


def joined(readings: Iterable[Exposure]) -> list[Exposure]:
    """Turn the readings of single sides, oldest first, into exposures that do not overlap.

    A side that was left out at a visit spans several of them, and its catch is shared among them.
    """
    # A reading that makes up for a partial photo begins where that one did, and replaces it.
    sides = list({(one.side_id or n, one.start): one for n, one in enumerate(readings)}.values())
    if all(one.end <= later.start for one, later in pairwise(sides)):
        return sides
    times = sorted({time for side in sides for time in side[:2]})
    pieces: dict[tuple[float, float], Exposure] = {}
    # The side that was read more often comes first, since it shows when the insects were flying.
    for side in sorted(sides, key=lambda one: one.end - one.start):
        within = times[bisect_left(times, side.start) : bisect_left(times, side.end) + 1]
        spans = list(pairwise(within))
        others = [pieces.get(span) for span in spans]
        for span, other, part in zip(spans, others, _split(side, spans, others), strict=True):
            sides_read = part.sides + (other.sides if other else 0)
            pieces[span] = (added(other, part) if other else part)._replace(sides=sides_read)
    return [pieces[span] for span in sorted(pieces)]


def added(first: Exposure, second: Exposure) -> Exposure:
    """Return the second with the insects of both, from the start of the first."""
    counts = dict(first.counts)
    for label, number in second.counts.items():
        counts[label] = counts.get(label, 0) + number
    return second._replace(
        start=first.start,
        counts=counts,
        abstentions=first.abstentions + second.abstentions,
        card_sides=max(first.card_sides, second.card_sides),
    )


def whole_ones(exposures: Sequence[Exposure]) -> list[Exposure]:
    """Return the exposures that cover as many sides as any of these cards is known to have."""
    most = max((one.card_sides for one in exposures), default=0)
    return [one for one in exposures if one.sides >= most]


def comparable(exposures: Sequence[Exposure]) -> list[Exposure]:
    """Leave out each exposure that has fewer sides than a later one, which would seem a rise."""
    newest_first = exposures[::-1]
    most = accumulate((one.sides for one in newest_first), max)
    return [one for one, sides in zip(newest_first, most, strict=True) if one.sides == sides][::-1]


def _split(
    side: Exposure, spans: Sequence[tuple[float, float]], others: Sequence[Exposure | None]
) -> list[Exposure]:
    """Share a side's catch as the other side's fell, if that is known, and otherwise by time."""
    if len(spans) == 1:
        return [side]
    # These come to one insect a span, so that a few on the other side decide little.
    by_time = [len(spans) * (end - start) / (side.end - side.start) for start, end in spans]
    guides = [one for one in others if one] if all(others) else []

    def shared(number: int, seen: Sequence[int]) -> list[int]:
        weights = map(sum, zip(by_time, seen or [0] * len(spans), strict=True))
        edges = list(accumulate(weights, initial=0.0))
        ends = [round(number * edge / edges[-1]) for edge in edges]
        return [end - start for start, end in pairwise(ends)]

    counts = {
        label: shared(number, [one.counts.get(label, 0) for one in guides])
        for label, number in side.counts.items()
    }
    unnamed = shared(side.abstentions, [one.abstentions for one in guides])
    return [
        side._replace(
            start=start,
            end=end,
            counts={key: some[n] for key, some in counts.items()},
            abstentions=unnamed[n],
        )
        for n, (start, end) in enumerate(spans)
    ]
