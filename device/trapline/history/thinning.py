"""Choose which kept photos to give up."""

from bisect import bisect_right
from itertools import groupby

from trapline.store.history import KeptFrame

# An insect in one of a card's latest photos may yet turn out to be an arrival.
_UNSETTLED_PHOTOS = 4


def least_missed(frames: list[KeptFrame], landings: dict[str, list[int]], number: int) -> list[str]:
    """Return the names of up to `number` photos, beginning with the one to give up first.

    `landings` has, for each card, the IDs of the frames in which an insect landed, in order.
    Photos that show nothing new go before all others. Within each kind, the first to go leaves
    the shortest gap for its age, so the past grows coarser but never ends. Gaps and ages are
    counted in frames, since the clock may be wrong.
    """
    now = max((frame.id for frame in frames), default=0) + 1
    unsettled = {frame.id for frame in frames[-_UNSETTLED_PHOTOS:]}
    ranked = []
    by_card = sorted(frames, key=lambda frame: (frame.card_id, frame.id))
    for card_id, group in groupby(by_card, lambda frame: frame.card_id):
        photos, landed = list(group), landings.get(card_id, [])
        for index, photo in enumerate(photos):
            neighbours = photos[max(0, index - 1) : index + 2]
            before, after = neighbours[0], neighbours[-1]
            is_end = photo in (before, after)
            shows_arrival = bisect_right(landed, photo.id) > bisect_right(landed, before.id)
            matters = is_end or shows_arrival or photo.id in unsettled
            # A card's last photo is the only one with its whole catch.
            gap = after.id - (photos[0] if photo is after else before).id + 1
            ranked.append((photo.id == now - 1, matters, gap / (now - photo.id), photo, neighbours))

    ranked.sort()
    chosen: list[str] = []
    beside_chosen: set[int] = set()
    for *kind, _, photo, neighbours in ranked[:number]:
        if tuple(kind) != ranked[0][:2]:
            break
        # Its gap has grown, so it must be ranked again.
        if photo.id not in beside_chosen:
            chosen.append(photo.name)
            beside_chosen.update(one.id for one in neighbours)
    return chosen
