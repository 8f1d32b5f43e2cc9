"""Work out which card a frame shows, and where its insects are. Nothing is stored here."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from trapline.ledger.arrivals import to_revisit
from trapline.ledger.card import Card
from trapline.ledger.memory import Comparison
from trapline.ledger.verdict import MANY, bears_its_marks, find, judge_card
from trapline.model import Model
from trapline.vision.look import Look
from trapline.vision.pose import Pose, quarter_turns
from trapline.vision.quality import is_thumbnail
from trapline.vision.results import Quality
from trapline.vision.scanner import Scanner, Sightings
from trapline.vision.turn import Turn, standard_turn

_NOWHERE = np.zeros((0, 4))


@dataclass(frozen=True)
class Sight:
    sightings: Sightings
    # Both None for a card that was never seen before.
    card: Card | None = None
    view: Comparison | None = None
    # The current card was only this one, hidden in part or whole.
    unmasked: bool = False


class Watch:
    def __init__(self, model: Model, full_scan_every: int) -> None:
        self._threshold = model.manifest.detector.threshold
        self.scanner = Scanner(model, full_scan_every)

    def see(self, look: Look, card: Card | None, earlier: Iterable[Card]) -> Sight | Quality:
        """`earlier` has the closed cards that may have come back."""
        if card is None:
            return self._unseen_card(look, None, None)
        view = _compare(card, look, card.pose_in(look.size))
        if (pose := view.follow()) is not view.pose:
            view = _compare(card, look, pose)
        sightings = self.scanner.scan(look, pose, card.turn, to_revisit(card, look, pose))
        if self._is_thumbnail(look, sightings):
            return "blurred"
        found = find(card, view, sightings)
        if found is not None and found is not pose:
            view = self._moved(card, look, found)
        verdict = judge_card(card, view, sightings, self._threshold, found is not None)
        if verdict in ("blocked", "blurred"):
            return verdict
        # Few or doubtful insects cannot show that the card was only turned, but its writing can.
        for turned in quarter_turns(pose, look.size)[1:]:
            if verdict == "swapped":
                view = self._moved(card, look, turned)
                verdict = "same" if bears_its_marks(card, view) else verdict

        # What hid the last card may have been taken for a fresh one.
        filled_up = (sightings.scores >= self._threshold).sum() >= max(MANY, 2 * len(card.ids))
        unmasked = found is not None or not card.ids
        for other in earlier if verdict == "swapped" or filled_up else ():
            if len(other.ids) < (MANY if verdict == "swapped" else max(MANY, 2 * len(card.ids))):
                continue
            found = find(other, _compare(other, look, other.pose_in(look.size)), sightings)
            if found is not None:
                return Sight(sightings, other, self._moved(other, look, found), unmasked)
        return (
            Sight(sightings, card, view)
            if verdict == "same"
            else self._unseen_card(look, sightings, card.turn)
        )

    def _unseen_card(
        self, look: Look, sightings: Sightings | None, old_turn: Turn | None
    ) -> Sight | Quality:
        pose = look.placement
        # As `trapline count` would see it.
        turn = standard_turn(look.scan)
        if sightings is None or not sightings.full_scan or turn != old_turn:
            sightings = self.scanner.scan(look, pose, turn, _NOWHERE, full=True)
        self.scanner.pose = pose
        return "blurred" if self._is_thumbnail(look, sightings) else Sight(sightings)

    def _moved(self, card: Card, look: Look, pose: Pose) -> Comparison:
        """Insects' boxes give a pose roughly; the card's marks then give it to a pixel."""
        self.scanner.pose = pose = _compare(card, look, pose).follow()
        return _compare(card, look, pose)

    def _is_thumbnail(self, look: Look, sightings: Sightings) -> bool:
        boxes = sightings.boxes[sightings.scores >= self._threshold] / look.scale
        return is_thumbnail(look.pixels.shape[1], look.pixels.shape[0], boxes)


def _compare(card: Card, look: Look, pose: Pose) -> Comparison:
    if card.memory is None:
        return Comparison(look, pose, np.zeros_like(look.ink), look.face)
    return card.memory.recall(look, pose)
