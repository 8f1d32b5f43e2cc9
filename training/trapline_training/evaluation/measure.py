"""Gather every figure of a report."""

import collections
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from trapline import Counter
from trapline.arrays import Floats, Indices
from trapline.labels.photos import LabelledPhoto
from trapline.vision.gate import shares
from trapline.vision.scale import resize
from trapline_training.classifier.examples import OUTLIER
from trapline_training.classifier.protocol import PASSES, Sampler, Views, full_vote, graph_sampler
from trapline_training.data.labels import FOUND_STRANGER, Kind, Vocabulary
from trapline_training.evaluation import naming
from trapline_training.evaluation.cards import PICTURE_PX, Mistake, card_figures
from trapline_training.evaluation.intervals import share
from trapline_training.evaluation.scores import Mahalanobis, separation, strangeness
from trapline_training.evaluation.subject import Answers, Subject
from trapline_training.evaluation.verdict import DEBRIS_SET, FOUND_SET

VOTED_INSECTS = 200
_MOST_FITTED = 10_000

Scores = dict[str, Floats]


@dataclass
class Trial:
    """The photos to measure on, and how."""

    photos: list[LabelledPhoto]
    vocabulary: Vocabulary
    # Why the figures are too good, if they are.
    flaw: str | None = None
    notes: list[str] = field(default_factory=list)
    strangers: dict[str, list[LabelledPhoto]] = field(default_factory=dict)
    # Training photos and what their labels mean, for Mahalanobis's means and covariance.
    fitting: tuple[list[LabelledPhoto], Vocabulary] | None = None
    voted: int = VOTED_INSECTS
    views: Views = "paper"
    # In place of the bundle's own dropout, in its head.
    everywhere: Sampler | None = None


@dataclass
class Findings:
    figures: dict[str, Any]
    known: Answers | None = None
    strangers: dict[str, Answers] = field(default_factory=dict)
    known_scores: Scores = field(default_factory=dict)
    stranger_scores: dict[str, Scores] = field(default_factory=dict)
    mistakes: list[Mistake] = field(default_factory=list)


def measure(subject: Subject, trial: Trial) -> Findings:
    manifest, vocabulary = subject.manifest, trial.vocabulary
    found = Findings(
        {
            "model": manifest.model_id,
            "labels": manifest.labels,
            "photos": len(trial.photos),
            "flaw": trial.flaw,
            "notes": trial.notes,
            **dict.fromkeys(("cards", "naming", "decisions", "vote")),
            "strangers": {},
        }
    )
    usable = [photo for photo in trial.photos if not photo.is_card]
    if cards := [photo for photo in trial.photos if photo.is_card]:
        counter = Counter(subject.folder, "cpu")
        found.figures["cards"], found.mistakes = card_figures(counter, cards, vocabulary)
        rows = zip(cards, found.figures["cards"]["photos"], strict=True)
        usable += [photo for photo, row in rows if row["counted"] is not None]

    examples = subject.cut(usable, vocabulary)
    sets = collections.defaultdict(list)
    for row in np.flatnonzero(examples.targets == OUTLIER):
        sets[_stranger_set(examples.sources[row][1].label, vocabulary)].append(row)
    outliers = {name: examples.take(np.array(rows)) for name, rows in sets.items()}
    outliers |= {name: subject.cut(photos, vocabulary) for name, photos in trial.strangers.items()}
    found.strangers = {name: subject.answer(one) for name, one in outliers.items() if len(one)}
    for name, answers in found.strangers.items():
        named = sum(one.label is not None for one in answers.names)
        found.figures["strangers"][name] = {"named": share(named, len(answers.names)), "scores": {}}
        found.mistakes += _misnamed(answers, [name] * len(answers.names), "stranger")
    if len(known := examples.known):
        found.known = subject.answer(known)
        _add_scores(found, found.known, subject, trial)
        _add_naming(found, found.known, subject, trial)
    return found


def _stranger_set(label: str, vocabulary: Vocabulary) -> str:
    if label == FOUND_STRANGER:
        return FOUND_SET
    return DEBRIS_SET if vocabulary.kind(label) is Kind.DEBRIS else "labelled other insects"


def _add_naming(found: Findings, known: Answers, subject: Subject, trial: Trial) -> None:
    labels, truth, given = subject.manifest.labels, known.examples.targets, known.logits.argmax(1)
    if len(labels) == 1:
        trial.notes.append("With one species, first choices and votes are always right.")
    sizes = [(subject.sizes or {}).get(label, 0) for label in labels]
    figures = naming.naming_figures(truth, given, labels, sizes)
    if subject.sizes is None:
        figures |= dict.fromkeys(("head", "middle", "tail"), share(0, 0))
    found.figures["naming"] = {
        **figures,
        "training_examples": subject.sizes,
        "calibration": naming.calibration(shares(known.logits).max(axis=1), given == truth),
        "by_abstention": {
            name: naming.accuracy_by_abstention(scores, given == truth)
            for name, scores in found.known_scores.items()
        },
    }
    true_names = [labels[target] for target in truth]
    outcomes = collections.Counter[str](
        name.abstention or ("right" if name.label == true else "wrong")
        for name, true in zip(known.names, true_names, strict=True)
    )
    kinds = "right", "wrong", "uncertain", "unfamiliar"
    found.figures["decisions"] = {kind: share(outcomes[kind], len(truth)) for kind in kinds}
    found.mistakes += _misnamed(known, true_names, "misnamed")
    if trial.voted:
        rows, start = _evenly(truth, trial.voted), time.perf_counter()
        sampler = trial.everywhere or graph_sampler(subject.runner)
        votes = full_vote(sampler, known.examples.crops[rows], trial.views)
        found.figures["vote"] = {
            "passes": PASSES,
            "views": trial.views,
            "dropout": "everywhere" if trial.everywhere else "head",
            "seconds": time.perf_counter() - start,
            **naming.vote_figures(votes, truth[rows], labels),
        }


def _evenly(targets: Indices, most: int) -> Indices:
    """Choose up to `most` rows, taken from each species in turn."""
    shuffled = np.random.default_rng(0).permutation(len(targets))
    turns = np.zeros(len(targets), int)
    for target in np.unique(targets):
        rows = shuffled[targets[shuffled] == target]
        turns[rows] = np.arange(len(rows))
    return shuffled[np.argsort(turns[shuffled], kind="stable")[:most]]


def _add_scores(found: Findings, known: Answers, subject: Subject, trial: Trial) -> None:
    everything = [known, *found.strangers.values()]
    distances = _distances(everything, subject, trial)
    found.known_scores, *others = (
        strangeness(answers.logits, far) for answers, far in zip(everything, distances, strict=True)
    )
    found.stranger_scores = dict(zip(found.strangers, others, strict=True))
    for name, scores in found.stranger_scores.items():
        found.figures["strangers"][name]["scores"] = {
            kind: separation(found.known_scores[kind], values) for kind, values in scores.items()
        }


def _distances(sets: list[Answers], subject: Subject, trial: Trial) -> Sequence[Floats | None]:
    """Return each set's Mahalanobis distances, from a fit that has not seen those insects.

    The first set is the known insects.
    """
    if trial.fitting:
        fitted = subject.cut(*trial.fitting).known
        fitted = fitted.take(_evenly(fitted.targets, _MOST_FITTED))
        distance = Mahalanobis(subject.features(fitted.crops), fitted.targets)
        return [distance(answers.features) for answers in sets]
    features, targets = sets[0].features, sets[0].examples.targets
    if np.unique(targets, return_counts=True)[1].min() < 4:
        trial.notes.append("Mahalanobis is left out: it needs four insects of each species shown.")
        return [None] * len(sets)
    trial.notes.append("Mahalanobis is fitted on each half of these insects, and scores the other.")
    odd = np.argsort(np.argsort(targets, kind="stable")) % 2 == 1
    first, second = (Mahalanobis(features[half], targets[half]) for half in (odd, ~odd))
    sides = [odd, *(np.arange(len(answers.names)) % 2 == 1 for answers in sets[1:])]
    return [
        np.where(side, second(answers.features), first(answers.features))
        for side, answers in zip(sides, sets, strict=True)
    ]


def _misnamed(
    answers: Answers, truths: list[str], kind: Literal["stranger", "misnamed"]
) -> list[Mistake]:
    examples = answers.examples
    return [
        Mistake(
            kind,
            name.energy,
            resize(crop, PICTURE_PX, PICTURE_PX),
            truth,
            f"{name.label} ({name.confidence:.0%})",
            str(Path(photo.path.parent.name, photo.path.name)),
        )
        for name, truth, crop, (photo, _) in zip(
            answers.names, truths, examples.crops, examples.sources, strict=True
        )
        if name.label and (kind == "stranger" or name.label != truth)
    ]
