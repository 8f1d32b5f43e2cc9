"""Work out which card a frame shows, and where its insects are. Nothing is stored here."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from trapline.bundle import DetectorSpec
from trapline.tracking.arrivals import to_revisit
from trapline.tracking.card import RECEDED, TrackedCard
from trapline.tracking.memory import Comparison
from trapline.tracking.scanner import Scanner, Sightings
from trapline.tracking.verdict import MANY, bears_its_marks, find, judge_card
from trapline.vision.distance import judge_distance
from trapline.vision.framing import Framing, Viewport
from trapline.vision.maps import FrameMaps
from trapline.vision.model import Model
from trapline.vision.pose import Pose, quarter_turns
from trapline.vision.results import Quality
from trapline.vision.turn import Turn, standard_turn

_NOWHERE = np.zeros((0, 4))


@dataclass(frozen=True)
class Recognition:
    sightings: Sightings
    # Both None for a card that was never seen before.
    card: TrackedCard | None = None
    view: Comparison | None = None
    # The current card was only this one, hidden in part or whole.
    unmasked: bool = False


class CardRecogniser:
    def __init__(self, model: Model, full_scan_every: int) -> None:
        self._threshold = model.manifest.detector.threshold
        self.scanner = Scanner(model, full_scan_every)

    def see(
        self, maps: FrameMaps, card: TrackedCard | None, earlier: Iterable[TrackedCard]
    ) -> Recognition | Quality:
        """`earlier` has the closed cards that may have come back."""
        if card is None:
            return self._unseen_card(maps, None, None)
        place = maps.size, maps.framing.viewport
        view = _compare(card, maps, card.pose_in(*place))
        if (pose := view.follow()) is not view.pose:
            view = _compare(card, maps, pose)
        sightings = self.scanner.scan(maps, pose, card.turn, to_revisit(card, maps, pose))
        found = find(card, view, sightings)
        if found is not None and found is not pose:
            view = self._moved(card, maps, found)
        verdict = judge_card(card, view, sightings, self._threshold, found is not None)
        if verdict in ("blocked", "blurred"):
            return verdict
        if (quality := self._judge_distance(maps, sightings)) != "ok":
            return quality
        # Few or doubtful insects cannot show that the card was only turned, but its writing can.
        for turned in quarter_turns(pose, maps.size)[1:]:
            if verdict == "swapped":
                view = self._moved(card, maps, turned)
                verdict = "same" if bears_its_marks(card, view) else verdict

        # What hid the last card may have been taken for a fresh one.
        filled_up = (sightings.scores >= self._threshold).sum() >= max(MANY, 2 * len(card.ids))
        unmasked = found is not None or not card.ids
        for other in earlier if verdict == "swapped" or filled_up else ():
            if len(other.ids) < (MANY if verdict == "swapped" else max(MANY, 2 * len(card.ids))):
                continue
            found = find(other, _compare(other, maps, other.pose_in(*place)), sightings)
            if found is not None:
                return Recognition(sightings, other, self._moved(other, maps, found), unmasked)
        return (
            Recognition(sightings, card, view)
            if verdict == "same"
            else self._unseen_card(maps, sightings, card.turn)
        )

    def _unseen_card(
        self, maps: FrameMaps, sightings: Sightings | None, old_turn: Turn | None
    ) -> Recognition | Quality:
        pose = maps.placement
        # As `trapline count` would see it.
        turn = standard_turn(maps.scan)
        if sightings is None or not sightings.full_scan or turn != old_turn:
            sightings = self.scanner.scan(maps, pose, turn, _NOWHERE, full=True)
        self.scanner.pose = pose
        quality = self._judge_distance(maps, sightings)
        return Recognition(sightings) if quality == "ok" else quality

    def _moved(self, card: TrackedCard, maps: FrameMaps, pose: Pose) -> Comparison:
        """Insects' boxes give a pose roughly; the card's marks then give it to a pixel."""
        self.scanner.pose = pose = _compare(card, maps, pose).follow()
        return _compare(card, maps, pose)

    def _judge_distance(self, maps: FrameMaps, sightings: Sightings) -> Quality:
        boxes = sightings.boxes[sightings.scores >= self._threshold]
        return judge_distance(maps.scan, maps.framing, boxes[maps.on_card(boxes)] / maps.scale)


def steady_framing(found: Framing, card: TrackedCard | None, spec: DetectorSpec) -> Framing:
    """Frame a photo as the open card's last one was, so that its insects score the same.

    A hand makes a card's outline smaller too, so only its tracked pose can show that it receded.
    """
    if card is None:
        return found
    held = card.viewport or Viewport.whole(found.viewport.field, spec)
    if card.has_receded() and held.scale < RECEDED * found.viewport.scale:
        return found
    return found.held_to(held, spec)


def _compare(card: TrackedCard, maps: FrameMaps, pose: Pose) -> Comparison:
    if card.memory is None:
        return Comparison(maps, pose, np.zeros_like(maps.ink), maps.face)
    return card.memory.recall(maps, pose)
