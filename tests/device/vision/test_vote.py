import numpy as np
import pytest

from trapline.bundle import ClassifierSpec
from trapline.vision.vote import BATCH, vote

SPEC = ClassifierSpec(sha256="", crop_px=32, crop_margin=1, energy_threshold=-5)
CROP = np.random.default_rng(0).integers(0, 256, (1, 32, 32, 3), np.uint8)


class Network:
    """Prefers the second species in a share of its 20 passes."""

    def __init__(self, dissent, logit):
        self.views, self._dissent, self._logit = [], dissent, logit

    def __call__(self, batch):
        self.views += [one.tobytes() for one in batch]
        logits = np.zeros((len(batch), 20, 2))
        logits[:, :, 0] = self._logit
        logits[:, 20 - round(20 * self._dissent) :] = (0, self._logit)
        return logits


@pytest.mark.parametrize(
    ("dissent", "logit", "views"),
    [(0, 12, 1), (0.5, 1, 1), (0, 6, 8), (0.45, 12, 8), (0.15, 12, 40)],
)
def test_voting_stops_as_soon_as_the_outcome_is_clear(dissent, logit, views):
    network = Network(dissent, logit)
    votes, energies = vote(network, CROP, SPEC)
    assert votes[0] == pytest.approx([1 - dissent, dissent])
    assert energies[0] == pytest.approx(-np.logaddexp(logit, 0))
    assert len(network.views) == views


def test_views_differ_from_each_other_but_not_between_runs():
    first, second = Network(0.15, 12), Network(0.15, 12)
    vote(first, CROP, SPEC)
    vote(second, CROP, SPEC)
    assert first.views == second.views
    assert len(set(first.views)) == 40


def test_the_starter_has_dropout_in_its_graph(model):
    side = model.manifest.classifier.crop_px
    logits = model._classifier(np.full((1, side, side, 3), 200, np.uint8))[0]
    assert len(np.unique(logits, axis=0)) == len(logits) > 8


def test_doubtful_insects_share_batches_and_each_keeps_its_own_answer():
    sizes = []

    def network(batch):
        sizes.append(len(batch))
        corner = batch[:, 3, 5].astype(float) / 255
        logits = np.zeros((len(batch), 20, 2))
        logits[:, :, 0] = 4 + 3 * corner[:, :1]
        logits[:, :3, 1] = 9 * corner[:, 1:2]
        return logits

    crops = np.random.default_rng(1).integers(0, 256, (40, 32, 32, 3), np.uint8)
    votes, energies = vote(network, crops, SPEC)
    assert max(sizes) == BATCH and np.mean(sizes) > 0.8 * BATCH
    for row, crop in enumerate(crops):
        alone = vote(network, crop[None], SPEC)
        assert (votes[row], energies[row]) == (pytest.approx(alone[0][0]), alone[1][0])
