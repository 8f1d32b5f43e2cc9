"""What has been learned, and the names that it gives."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trapline.arrays import Floats, Indices
from trapline.bundle import Species
from trapline.packing import pack, unpack
from trapline.vision.results import DEBRIS, By, Name
from trapline.vision.teaching.examples import Example
from trapline.vision.teaching.features import WIDTH, features_id
from trapline.vision.teaching.reliability import MIN_OTHERS, Progress
from trapline.vision.teaching.scorer import Scorer, beyond_rivals, kernel

# Raise it when stored scorers or thresholds change their meaning, so that they are learned again.
_VERSION = 1
_MIN_GUESS = 0.4
# Nothing is learned from an insect that scores less.
_MIN_INSTRUCTIVE = 0.3
_BATCH = 256


class Lesson(NamedTuple):
    species: Species
    scorer: Scorer
    # The least scores that keep the shipped strangers out, and that a name needs.
    floor: float
    threshold: float
    progress: Progress
    # The other and the unboxed examples that got its name in the test. They are not stored.
    confused: tuple[Example, ...] = ()


class Proposal(NamedTuple):
    label: str
    # Its score over a typical example's, up to 1.
    confidence: float
    # The species is reliable, and this is clearly one of it. Otherwise it is a guess.
    sure: bool


@dataclass(frozen=True, eq=False)
class Lessons:
    each: tuple[Lesson, ...]

    @property
    def progress(self) -> dict[str, Progress]:
        return {one.species.label: one.progress for one in self.each}

    @property
    def counted(self) -> list[Species]:
        """The species that are named with no person looking."""
        reliable = (one.species for one in self.each if one.progress.reliable)
        return [species for species in reliable if species.label != DEBRIS]

    def propose(self, features: Floats) -> list[Proposal | None]:
        """Return the species that each insect is most like, if it is like any."""
        if not self.each:
            return [None] * len(features)
        return [_proposal(self.each[row.argmax()], row.max()) for row in self._scores(features)]

    def most_instructive(self, features: Floats, label: str, number: int) -> Indices:
        """Return up to `number` rows that are most in doubt and least alike, best first."""
        lesson = next((one for one in self.each if one.species.label == label), None)
        if lesson is None:
            return np.zeros(0, int)
        # Unnamed look-alikes were learned from as other insects, so plain likeness counts too.
        middle = np.average(lesson.scorer.rows, axis=0, weights=lesson.scorer.weights.clip(0))
        scores = (lesson.scorer(features) + features @ middle / (middle @ middle)) / 2
        # Too few examples are mended by likely ones, and a doubtful border by those on it.
        aim = lesson.threshold if lesson.progress.right >= 5 else 1.0
        is_near = scores >= _MIN_INSTRUCTIVE
        # Until it is reliable it may need other insects to be tested on, however unlike they are.
        if not lesson.progress.reliable and is_near.sum() < MIN_OTHERS:
            is_near[np.argsort(-scores)[:MIN_OTHERS]] = True
        worth, chosen = is_near * np.exp(-3 * np.abs(scores - aim)), []
        for _ in range(min(number, is_near.sum())):
            chosen.append(row := int(worth.argmax()))
            worth *= 1 - 0.5 * kernel(features, features[row]).clip(0, 1)
            worth[row] = -1
        return np.array(chosen, int)

    def renamed(self, old: str, new: str) -> "Lessons":
        return Lessons(
            tuple(
                one._replace(species=one.species.model_copy(update={"label": new}))
                if one.species.label == old
                else one
                for one in self.each
            )
        )

    def to_bytes(self) -> bytes:
        about = [
            [one.species.model_dump(), one.floor, one.threshold, asdict(one.progress)]
            for one in self.each
        ]
        rows, weights = self._joined
        return pack(made_by=_made_by(), about=json.dumps(about), rows=rows, weights=weights)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Lessons | None":
        """Return None if they were learned by other features, and must be learned again."""
        stored = unpack(data)
        if str(stored["made_by"]) != _made_by():
            return None
        lessons = []
        for about, weights in zip(
            json.loads(str(stored["about"])), stored["weights"].T, strict=True
        ):
            species, floor, threshold, progress = about
            scorer = Scorer(stored["rows"][weights != 0], weights[weights != 0])
            lessons.append(
                Lesson(Species(**species), scorer, floor, threshold, Progress(**progress))
            )
        return cls(tuple(lessons))

    @cached_property
    def _joined(self) -> Scorer:
        """One scorer with a column for each species. They share most of their rows."""
        listed = np.concatenate([np.zeros((0, WIDTH), "f4"), *(s.scorer.rows for s in self.each)])
        rows, places = np.unique(listed, axis=0, return_inverse=True)
        weights, start = np.zeros((len(rows), len(self.each)), np.float32), 0
        for column, one in enumerate(self.each):
            own = places.ravel()[start : (start := start + len(one.scorer.rows))]
            np.add.at(weights[:, column], own, one.scorer.weights)
        return Scorer(rows, weights)

    def _scores(self, features: Floats) -> Floats:
        batches = np.split(features, range(_BATCH, len(features), _BATCH))
        return np.concatenate([beyond_rivals(self._joined(batch)) for batch in batches])


def with_proposal(name: Name, proposal: Proposal | None) -> tuple[Name, By]:
    """Lay a proposal over the model's name. A sure one wins; a guess only fills an abstention."""
    if proposal is None or proposal.label == name.label:
        return name, "model"
    if not proposal.sure:
        return (name if name.label else name._replace(guess=proposal.label)), "model"
    if proposal.label == DEBRIS:
        return Name(None, proposal.confidence, name.energy, "unfamiliar", None, DEBRIS), "taught"
    return Name(proposal.label, proposal.confidence, name.energy, None, None), "taught"


def _proposal(lesson: Lesson, score: float) -> Proposal | None:
    if score < max(_MIN_GUESS, lesson.floor):
        return None
    sure = lesson.progress.reliable and score >= lesson.threshold
    return Proposal(lesson.species.label, round(min(float(score), 1.0), 3), bool(sure))


def _made_by() -> str:
    return f"{_VERSION}-{features_id()}"
