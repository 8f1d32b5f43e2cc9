"""Work out which card a frame shows, and where its insects are. Nothing is stored here."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from trapline.arrays import Boxes, Pixels
from trapline.tracking.alignment import locate, refined
from trapline.tracking.card import RECEDED, TrackedCard
from trapline.tracking.comparison import Comparison
from trapline.tracking.evidence import measure
from trapline.tracking.matching import MANY
from trapline.tracking.scanner import Scanner, Sightings
from trapline.tracking.verdict import judge_card
from trapline.tracking.zoom import zoom_for
from trapline.vision.distance import judge_distance
from trapline.vision.framing import HALF_SIZE_SCALE, Viewport, Window, frame_card
from trapline.vision.maps import FrameMaps
from trapline.vision.model import Model
from trapline.vision.photo import Photo
from trapline.vision.pose import move_boxes
from trapline.vision.results import Quality
from trapline.vision.turn import standard_turn


@dataclass(frozen=True)
class Recognition:
    maps: FrameMaps
    quality: Quality
    # The rest is None for an unusable frame, and the last two for a card never seen before.
    sightings: Sightings | None = None
    card: TrackedCard | None = None
    view: Comparison | None = None


class CardRecogniser:
    def __init__(
        self,
        model: Model,
        roi: tuple[float, ...],
        full_scan_every: int,
        size_mm: tuple[float, float] | None = None,
    ) -> None:
        self._spec, self._roi, self._size_mm = model.manifest.detector, roi, size_mm
        self._model_id = model.manifest.model_id
        self.scanner = Scanner(model, full_scan_every)

    def half_will_do(self, card: TrackedCard | None, size: tuple[int, int]) -> bool:
        """Say whether a photo of that size is likely to have pixels to spare at half of it."""
        held = card.viewport.scale if card and card.viewport else 0
        return max(held, Window(0, 0, *size).full_scale(self._spec)) <= HALF_SIZE_SCALE

    def frame(
        self, photo: Photo | Pixels, card: TrackedCard | None
    ) -> tuple[FrameMaps, Comparison | None]:
        """Frame a photo as the card's last one was, so that its insects score the same."""
        framing = frame_card(photo, self._spec, self._roi)
        if card is None:
            return FrameMaps.of(photo, framing), None
        held = (card.viewport or Viewport.whole(framing.viewport.field, self._spec)).zoomed(1)
        # A hand makes an outline smaller too, so only the card's pose can show that it receded.
        if not (card.has_receded() and held.scale < RECEDED * framing.viewport.scale):
            framing = framing.held_to(held, self._spec)
        # Another camera or model may have no need of the zoom.
        if (held.field, card.model_id) == (framing.viewport.field, self._model_id):
            framing = framing.zoomed(card.zoom)
        maps = FrameMaps.of(photo, framing)
        return maps, card.compare(maps, card.pose_in(maps.size, framing.viewport))

    def see(
        self, card: TrackedCard, view: Comparison, earlier: Iterable[TrackedCard], is_soon: bool
    ) -> Recognition | None:
        """Return None for another card. `earlier` has the closed cards that may have come back."""
        maps, view, threshold = view.maps, refined(card, view), self._spec.threshold
        watched = move_boxes(card.candidate_boxes(), view.pose)
        sightings = self.scanner.scan(maps, view.pose, card.turn, watched, card.is_closer_in(maps))
        view, is_found = locate(card, view, sightings.boxes)
        evidence = measure(card, view, sightings, threshold, is_found, is_soon)
        verdict = judge_card(evidence)
        if verdict in ("blocked", "blurred", "fogged"):
            return Recognition(maps, verdict)
        if (quality := self._judge_distance(maps, sightings)) != "ok":
            return Recognition(maps, quality)
        for other in earlier if not is_found and evidence.strangers >= MANY else ():
            if len(other.ids) >= MANY:
                start = other.compare(maps, other.pose_in(maps.size, maps.framing.viewport))
                found = locate(other, refined(other, start), sightings.boxes)
                if measure(other, found[0], sightings, threshold, found[1], is_soon).is_recognised:
                    card, view, verdict = other, found[0], "same"
                    break
        if verdict == "unrecognised":
            card.has_seemed_bare |= not (sightings.scores >= threshold).any()
            return Recognition(maps, verdict)
        self.scanner.pose = view.pose
        return None if verdict == "another" else Recognition(maps, "ok", sightings, card, view)

    def see_unknown(self, maps: FrameMaps) -> Recognition:
        """Scan a card's first frame, as `trapline count` would."""
        turn, nowhere = standard_turn(maps.scan), np.zeros((0, 4))
        sightings = self.scanner.scan(maps, maps.placement, turn, nowhere, full=True)
        if (quality := self._judge_distance(maps, sightings)) != "ok":
            return Recognition(maps, quality)
        if (zoom := self.next_zoom(maps, sightings)) > maps.framing.viewport.zoom:
            return self.see_unknown(FrameMaps.of(maps.photo, maps.framing.zoomed(zoom)))
        return Recognition(maps, quality, sightings)

    def next_zoom(self, maps: FrameMaps, sightings: Sightings) -> float:
        """Return the zoom with which the card in a usable frame should be scanned."""
        return zoom_for(maps.framing, sightings.boxes / maps.scale, self._size_mm)

    def _judge_distance(self, maps: FrameMaps, sightings: Sightings) -> Quality:
        boxes = self._sure_boxes(maps, sightings)
        return judge_distance(maps.scan, maps.framing, boxes, self._size_mm)

    def _sure_boxes(self, maps: FrameMaps, sightings: Sightings) -> Boxes:
        """Return the boxes that pass the threshold, at the photo's scale."""
        return sightings.boxes[sightings.scores >= self._spec.threshold] / maps.scale
