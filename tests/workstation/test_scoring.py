import numpy as np

from trapline.labels.photos import Mark
from trapline.vision.quality import is_grey
from trapline_export.calibrate import energy_threshold
from trapline_training.data.labels import Vocabulary
from trapline_training.recipe import Recipe
from trapline_training.scoring import score_detection, score_naming

VOCABULARY = Vocabulary(Recipe(species={"WF": {"label": "whitefly"}, "MR": {"label": "mirid"}}))


def at(*places):
    return np.array([[100 * place, 0, 100 * place + 50, 50] for place in places], np.float32)


LABELS = ["WF", "WF", "MR", "insect", "insect", "insect", "unsure", "debris"]
MARKS = [Mark(label, box) for label, box in zip(LABELS, at(*range(8)), strict=True)]


def test_naming_counts_every_kind_of_mistake():
    names = ["whitefly", "whitefly", "mirid", None, None, "mirid", None, "mirid", "mirid"]
    assert score_naming(at(0, 0, 1, 2, 3, 4, 4, 6, 7), names, MARKS, VOCABULARY) == {
        "right": 1,
        "wrong": 4,
        "known": 3,
        "known_abstained": 1,
        "strangers": 3,
        "strangers_named": 1,
        "strangers_abstained": 1,
    }


def test_detection_needs_overlap_and_scores_unsure_neither_way():
    found = at(0, 1.2, 6, 7)
    assert score_detection(found, MARKS, VOCABULARY, 0.5) == {"hits": 1, "false": 2, "missed": 5}
    assert score_detection(found, MARKS, VOCABULARY, None)["hits"] == 2


def test_the_gate_sits_on_the_strict_side_of_a_clean_gap():
    assert -10 < energy_threshold(np.linspace(-14, -10, 50), np.linspace(0, 2, 50)) < -5


def test_where_energies_overlap_the_gate_rather_abstains():
    known, strangers = np.random.default_rng(0).normal([[-6], [-2]], 2, (2, 2000))
    threshold = energy_threshold(known, strangers)
    assert (strangers <= threshold).mean() < (known > threshold).mean() / 2


def test_with_no_strangers_to_go_by_the_gate_refuses_a_tenth_of_the_known():
    assert energy_threshold(np.linspace(-20, -10, 101), np.array([])) == -11


def test_only_a_photo_with_no_colour_makes_a_bundle_for_grey_photos(card, model):
    grey, spec = card.pixels[..., [1, 1, 1]], model.manifest.detector
    assert is_grey(grey, spec) and is_grey(grey // 2, spec) and not is_grey(card.pixels, spec)
