import numpy as np
import pytest

from trapline.vision.classify import decide
from trapline.vision.gate import energy, shares


def test_known_values():
    logits = np.log([[1.0, 1.0, 2.0]])
    assert energy(logits) == pytest.approx([-np.log(4)])
    assert shares(logits)[0] == pytest.approx([0.25, 0.25, 0.5])
    assert energy(np.array([[1000.0, 0.0]])) == pytest.approx([-1000])


@pytest.mark.parametrize(
    ("votes", "above_threshold", "label", "abstention", "taxon"),
    [
        ([0.9, 0.05, 0.05], -1, "whitefly", None, None),
        ([1.0, 0.0, 0.0], 0.01, None, "unfamiliar", None),
        ([0.0, 0.6, 0.4], -1, None, "uncertain", "Miridae"),
        ([0.5, 0.5, 0.0], -1, None, "uncertain", "Hemiptera"),
    ],
)
def test_decisions(counter, votes, above_threshold, label, abstention, taxon):
    spec = counter.manifest.classifier
    score = spec.energy_threshold + above_threshold
    insect = decide(np.array([*votes, score]), counter.manifest)
    assert (insect.label, insect.abstention, insect.taxon) == (label, abstention, taxon)
    assert insect.confidence == max(votes)


@pytest.mark.parametrize(
    ("votes", "score", "guess"),
    [
        ([0.1, 0.5, 0.4], -1, "macrolophus"),
        ([0.2, 0.45, 0.35], -1, None),
        ([0.0, 0.6, 0.4], 1, None),
        ([0.0, 1.0, 0.0], -1, None),
    ],
)
def test_only_an_uncertain_insect_with_half_of_the_vote_has_a_guess(counter, votes, score, guess):
    score += counter.manifest.classifier.energy_threshold
    assert decide(np.array([*votes, score]), counter.manifest).guess == guess
