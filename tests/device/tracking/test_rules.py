"""The three rules, case by case: which card it is, what has arrived, and what has walked."""

import pytest

from trapline.tracking.arrivals import COUNTS, Signs, support
from trapline.tracking.verdict import Evidence, judge_card
from trapline.tracking.walkers import unlikeness

KNOWN = {"expected": 12, "is_recognised": True}
ALL_GONE = {"expected": 12, "gone": 12}
SWAPPED = {**ALL_GONE, "is_clear": True}
CARDS = {
    "nothing has changed": ("same", KNOWN),
    "a swarm has landed": ("same", {**KNOWN, "strangers": 200}),
    "a bird has taken most": ("same", {**KNOWN, "gone": 8}),
    "a hand covers a corner": ("same", {**KNOWN, "hidden": 0.2}),
    "a swarm on an empty card": ("same", {"strangers": 40}),
    "its only two have escaped": ("same", {"expected": 2, "gone": 2}),
    "one has left and two have come": ("same", {"expected": 1, "gone": 1, "strangers": 2}),
    "two have left and six have come": (
        "another",
        {"expected": 2, "gone": 2, "strangers": 6, "is_clear": True},
    ),
    "other insects": ("another", {**SWAPPED, "strangers": 5}),
    "other insects on a smaller card": (
        "another",
        {"hidden": 0.6, "strangers": 5, "is_clear": True},
    ),
    "other writing": ("another", {"looks_different": True, "strangers": 1, "is_clear": True}),
    "only print, once": ("unrecognised", SWAPPED),
    "only print, twice": ("another", {**SWAPPED, "has_lasted": True}),
    "nothing, once": ("unrecognised", ALL_GONE),
    "nothing, for ever": ("unrecognised", {**ALL_GONE, "has_lasted": True}),
    "as many, once": ("unrecognised", {**SWAPPED, "strangers": 12, "may_be_swinging": True}),
    "as many, twice": (
        "another",
        {**SWAPPED, "strangers": 12, "may_be_swinging": True, "has_lasted": True},
    ),
    "a stain in fog": ("unrecognised", {**ALL_GONE, "strangers": 1, "has_lasted": True}),
    "its pattern in fog": ("fogged", {**KNOWN, "contrast": 0.1}),
    "faded insects in a sharp frame": ("same", {**KNOWN, "contrast": 0.1, "is_clear": True}),
    "bent by a gust": ("unrecognised", {**KNOWN, "is_misaligned": True}),
    "bent for good": ("same", {**KNOWN, "is_misaligned": True, "has_lasted": True}),
    "a leaf covers half": ("blocked", {**KNOWN, "hidden": 0.5, "has_lasted": True}),
    "a sleeve covers all": ("blocked", {"hidden": 1, "strangers": 1}),
    "half of the lens is wet": ("blurred", {**KNOWN, "smeared": 6}),
    "two have decayed to stains": ("same", {**KNOWN, "smeared": 2}),
    "another card has stains": ("another", {**SWAPPED, "smeared": 4, "strangers": 30}),
}


@pytest.mark.parametrize("case", CARDS)
def test_which_card_it_is(case):
    verdict, measured = CARDS[case]
    assert judge_card(Evidence(**measured)) == verdict


@pytest.mark.parametrize(
    ("signs", "frames"),
    [
        (Signs(0.35), 1),
        (Signs(0.15), 2),
        (Signs(0.15, is_named=True), 1),
        (Signs(0.01), 3),
        (Signs(-0.03), 5),
        (Signs(-0.1), None),
        (Signs(-0.1, is_named=True), None),
        (Signs(0.9, is_suspect=True), None),
        (Signs(0.9, is_suspect=True, is_named=True), 1),
        (Signs(0.9, is_crowded=True), 3),
        (Signs(0.1, is_crowded=True, is_named=True), None),
        (Signs(0.9, has_moved=True), 3),
        (Signs(0.1, has_moved=True), None),
        (Signs(0.1, is_novel=False, was_unseen=True), 3),
        (Signs(0.3, is_novel=False, is_named=True), None),
        (Signs(0.9, is_novel=False), 3),
        (Signs(0.9, is_novel=False, is_crowded=True), None),
    ],
)
def test_how_many_frames_make_a_catch(signs, frames):
    scores = (support(signs) * (2 - 2 ** (1 - number)) for number in range(1, 100))
    assert next((n for n, score in enumerate(scores, 1) if score >= COUNTS), None) == frames


@pytest.mark.parametrize(
    ("lengths_away", "is_walking", "growth", "darkening", "left", "is_same"),
    [
        (3, False, 0.3, 1.2, 0, True),
        (7, False, 0, 1, 0, False),
        (7, True, 0.3, 1.2, 0, True),
        (13, True, 0, 1, 0, False),
        (1, False, 2, 1, 0, False),
        (4, False, 0.2, 2.2, 0, False),
        (1, False, 0.2, 1, 0.7, True),
        (1, True, 0, 1, 1, False),
    ],
)
def test_which_insect_has_walked(lengths_away, is_walking, growth, darkening, left, is_same):
    assert (unlikeness(lengths_away, is_walking, growth, darkening, left) < 1) == is_same
