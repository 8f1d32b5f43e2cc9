from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from pytorch_ood import detector
from pytorch_ood.metrics import OODMetrics
from sklearn import metrics

from trapline.bundle import STARTER
from trapline.vision.classify import decide
from trapline.vision.crop import crop
from trapline_training.evaluation.intervals import resampled, share
from trapline_training.evaluation.naming import (
    accuracy_by_abstention,
    calibration,
    naming_figures,
    vote_figures,
)
from trapline_training.evaluation.scores import Mahalanobis, separation, strangeness
from trapline_training.evaluation.subject import Subject
from trapline_training.evaluation.verdict import DEBRIS_SET, FOUND_SET, verdict


@pytest.mark.parametrize("seed", range(3))
def test_scores_agree_with_pytorch_ood(seed):
    rng = np.random.default_rng(seed)
    targets = rng.integers(4, size=300)
    features = (rng.normal(size=(300, 6)) @ rng.normal(size=(6, 6)) + targets[:, None]).astype("f")
    logits, probes = rng.normal(0, 4, (2, 50, 6)).astype("f")
    ours = strangeness(logits, Mahalanobis(features, targets, ridge=0)(probes))
    assert ours["energy"] == pytest.approx(detector.EnergyBased.score(torch.tensor(logits)), 1e-5)
    assert ours["softmax"] == pytest.approx(detector.MaxSoftmax.score(torch.tensor(logits)), 1e-5)
    theirs = detector.Mahalanobis(None).fit_features(torch.tensor(features), torch.tensor(targets))
    # It halves the distance, and leaves the covariance undivided.
    distances = theirs.predict_features(torch.tensor(probes)) * 2 * len(features)
    assert ours["mahalanobis"] == pytest.approx(distances, 1e-2)


def test_known_insects_are_the_positives():
    known, strangers = np.arange(100.0), np.arange(80.5, 120)
    ours = separation(known, strangers)
    # 95% of the known score 94 or less, and so do 14 of the 40 strangers.
    assert ours["fpr95"] == 14 / 40
    theirs = OODMetrics()
    theirs.update(torch.tensor([*known, *strangers]), torch.tensor([0] * 100 + [-1] * 40))
    assert ours["auroc"] == pytest.approx(theirs.compute()["AUROC"])


@pytest.mark.parametrize("seed", range(3))
def test_metrics_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=200)
    given = np.where(rng.random(200) < 0.7, truth, rng.integers(4, size=200))
    ours = naming_figures(truth, given, "abcd", sizes=[9, 10, 50, 1])
    macro = {"labels": [0, 1, 2], "average": "macro"}
    assert ours["accuracy"]["value"] == metrics.accuracy_score(truth, given)
    assert ours["precision"] == pytest.approx(metrics.precision_score(truth, given, **macro))
    assert ours["recall"] == pytest.approx(metrics.recall_score(truth, given, **macro))
    assert ours["f1"] == pytest.approx(metrics.f1_score(truth, given, **macro))
    assert ours["kappa"] == metrics.cohen_kappa_score(truth, given) < ours["accuracy"]["value"]
    recalls = metrics.recall_score(truth, given, labels=[0, 1, 2], average=None)
    assert ours["geometric_mean"] == pytest.approx(recalls.prod() ** (1 / 3))
    assert [ours[band]["value"] for band in ("tail", "middle", "head")] == pytest.approx(recalls)


def test_confidence_figures():
    votes = np.array([[0.95, 0.05], [0.95, 0.05], [0.35, 0.65], [0.35, 0.65]])
    figures = vote_figures(votes, np.array([0, 0, 1, 0]), "ab")
    assert figures["species"] == pytest.approx({"a": 0.85, "b": 0.65})
    assert [band["value"] for band in figures["bands"].values()] == [1, 0.5, None]
    assert figures["calibration"]["expected_error"] == pytest.approx((0.05 + 0.15) / 2)
    assert calibration(np.ones(2), np.array([True, False]))["expected_error"] == 0.5
    curve = accuracy_by_abstention(np.array([3, 0, 1, 2]), np.array([False, True, True, True]))
    assert curve[:2] == [{"abstained": 0, "accuracy": 0.75}, {"abstained": 0.25, "accuracy": 1}]


def test_intervals_allow_for_few_insects_and_unlike_cards():
    assert share(0, 10)["interval"][1] == pytest.approx(0.2775, abs=1e-3)
    even, uneven = ([[9, 10]] * 10, [[10, 10]] * 9 + [[0, 10]])
    assert resampled(even, np.divide)["interval"] is None
    assert resampled(uneven, np.divide)["interval"] == [0.7, 1]
    assert resampled(even[:4], np.divide) == {"value": 0.9, "interval": None}


def outcomes(question, **figures):
    nothing = {"flaw": None, "cards": None, "decisions": None, "strangers": {}, "labels": ["fly"]}
    checks = verdict({**nothing, **figures})["checks"]
    return [check["outcome"] for check in checks if check["question"] == question]


@pytest.mark.parametrize(
    ("name", "proves"), [(DEBRIS_SET, False), (FOUND_SET, False), ("no-debris/flies", True)]
)
def test_only_labelled_insects_prove_that_strangers_are_refused(name, proves):
    question = "Does it refuse strangers?"
    refused = outcomes(question, strangers={name: {"named": share(0, 100)}})
    assert ("unproven" not in refused) == proves
    assert "fail" in outcomes(question, strangers={name: {"named": share(9, 100)}})


@pytest.mark.parametrize(
    ("wrong", "unsure", "outcome"), [(2, 3, "pass"), (33, 0, "fail"), (2, 40, "unproven")]
)
def test_a_lone_species_can_be_given_to_the_wrong_things(wrong, unsure, outcome):
    question = "Are its names right?"
    known = {
        "decisions": {"right": share(100 - wrong, 100), "wrong": share(0, 100)},
        "naming": {"species": {}},
    }
    cards = {"names_wrong": share(wrong, 100), "names_unsure": unsure}
    assert outcomes(question, **known, cards=cards) == [outcome]
    assert outcomes("Does it tell its species apart?", **known, cards=cards) == []
    # Pictures of it alone cannot show a wrong name, but pictures of strangers can.
    assert outcomes(question, **known) == ["unproven"]
    strangers = {"others": {"named": share(wrong, 50)}}
    assert outcomes(question, **known, strangers=strangers) == ["fail" if wrong > 10 else "pass"]


def test_one_run_gives_the_graphs_own_logits_and_the_traps_names(card, counter, model):
    subject, spec = Subject(STARTER), model.manifest.classifier
    boxes = np.array([insect.box for insect in counter.count(card.pixels).insects], np.float32)
    crops = np.stack([crop(card.pixels, box, spec.crop_px, spec.crop_margin) for box in boxes])
    logits, subject.runner = subject.runner(crops), Mock(wraps=subject.runner)
    answers = subject.answer(SimpleNamespace(crops=crops))
    assert answers.logits == pytest.approx(logits[:, 0], abs=1e-4)
    expected = [decide(row, model.manifest) for row in model.examine(card.pixels, boxes)]
    assert [name.label for name in answers.names] == [name.label for name in expected]
    # The vote runs other views of doubtful crops, but no crop as it is.
    again = {view.tobytes() for call in subject.runner.call_args_list for view in call.args[0]}
    assert not again & {one.tobytes() for one in crops}
