"""The learner, on made-up features whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trapline.vision.results import DEBRIS, Name
from trapline.vision.teaching import scorer
from trapline.vision.teaching.examples import Example
from trapline.vision.teaching.features import WIDTH, strangers
from trapline.vision.teaching.learner import learn
from trapline.vision.teaching.lessons import Lessons, Proposal, with_proposal
from trapline.vision.teaching.reliability import Scores, judge, right_at_least


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


# All kinds on a site share its camera's look. A twin differs too little from the pest to tell.
SITE, PEST, FLY, FAR, DETAIL = unit(np.random.default_rng(0).normal(size=(5, WIDTH)))
KINDS = {
    "pest": SITE + 1.5 * PEST,
    "fly": SITE + 1.5 * FLY,
    "twin": SITE + 1.5 * PEST + 0.05 * DETAIL,
    "cousin": SITE + 1.1 * PEST + DETAIL,
    "far": FAR - PEST,
}


@pytest.fixture
def insects():
    rng = np.random.default_rng(1)
    return lambda kind, n: unit(unit(KINDS[kind]) + rng.normal(0, 0.06, (n, WIDTH)))


def named(label, features, **flags):
    return [Example(label, row, b"", f"card {n % 3}", **flags) for n, row in enumerate(features)]


def counted(lessons, features):
    return [one.label for one in lessons.propose(features) if one and one.sure]


def test_ten_examples_and_some_other_insects_name_the_species_and_nothing_else(insects):
    lessons = learn(named("pest", insects("pest", 10)) + named(None, insects("fly", 10)))
    assert [one.label for one in lessons.counted] == ["pest"]
    assert (lessons.progress["pest"].right, lessons.progress["pest"].wrong) == (10, 0)
    assert len(counted(lessons, insects("pest", 100))) >= 95
    assert not counted(lessons, np.concatenate([insects("fly", 100), insects("far", 100)]))


@pytest.mark.parametrize(
    ("pests", "label", "kind", "others", "advice"),
    [
        (4, None, "fly", 30, "at least 4 more of them"),
        (30, None, "fly", 0, "5 more of other kinds"),
        (30, None, "fly", 3, "2 more of other kinds"),
        (30, None, "far", 60, "5 more of other kinds"),
        (30, DEBRIS, "fly", 60, "5 more of other kinds"),
        (30, None, "twin", 30, "Tested on pictures"),
    ],
)
def test_too_few_or_too_easy_examples_give_only_guesses(
    insects, pests, label, kind, others, advice
):
    lessons = learn(named("pest", insects("pest", pests)) + named(label, insects(kind, others)))
    progress = lessons.progress["pest"]
    assert (progress.reliable, lessons.counted) == (False, [])
    assert advice in progress.advice
    assert 0 < progress.share < 1
    proposals = [one for one in lessons.propose(insects("pest", 20)) if one]
    assert len(proposals) >= 15
    assert {(one.label, one.sure) for one in proposals} == {("pest", False)}


def test_a_species_whose_examples_vary_much_needs_more_of_them_and_closer_look_alikes(insects):
    varied = unit(insects("pest", 20) + np.random.default_rng(2).normal(0, 0.08, (20, WIDTH)))
    flies = named(None, insects("fly", 20))
    assert "10 more of them" in learn(named("pest", varied[:10]) + flies).progress["pest"].advice
    assert "more of other kinds" in learn(named("pest", varied) + flies).progress["pest"].advice


def test_copies_of_a_picture_do_not_vouch_for_each_other(insects):
    lessons = learn(named("pest", insects("pest", 3)) * 10 + named(None, insects("fly", 20)))
    assert (lessons.progress["pest"].examples, lessons.counted) == (3, [])


def test_rejected_names_end_the_trust_in_that_species_alone(insects):
    examples = named("pest", insects("pest", 15)) + named("fly", insects("fly", 15))
    assert len(learn(examples).counted) == 2
    examples += named("pest", insects("twin", 8), rejected=True)
    assert [one.label for one in learn(examples).counted] == ["fly"]


def test_a_counted_species_survives_a_slip_but_not_a_run_of_them(insects):
    examples = named("pest", insects("pest", 12)) + named(None, insects("fly", 15))
    slip = examples + named("pest", insects("twin", 1), rejected=True)
    assert (len(learn(slip).counted), len(learn(slip, counted=["pest"]).counted)) == (0, 1)
    run = slip + named("pest", insects("twin", 7), rejected=True)
    assert not learn(run, counted=["pest"]).counted
    assert not learn(examples, unproven=["pest"]).counted


def test_the_site_s_unnamed_insects_keep_a_cousin_out_and_it_is_asked_about_first(insects):
    examples = named("pest", insects("pest", 15)) + named(None, insects("fly", 15))
    unnamed = np.concatenate([insects("pest", 20), insects("fly", 100), insects("cousin", 100)])
    alone, lessons = learn(examples), learn(examples, unnamed)
    assert len(counted(alone, cousins := insects("cousin", 100))) > 50
    assert len(counted(lessons, cousins)) <= 5
    assert len(counted(lessons, insects("pest", 100))) >= 95
    shown = lessons.most_instructive(unnamed, "pest", 10)
    kinds = np.repeat(["pest", "fly", "cousin"], [20, 100, 100])[shown]
    assert (len(set(shown)), kinds[0]) == (10, "cousin")
    assert (kinds == "cousin").sum() >= 7
    assert len(lessons.most_instructive(insects("far", 20), "pest", 10)) == 0


@pytest.mark.parametrize(("tested", "is_reliable"), [(0, False), (40, True)])
def test_unnamed_insects_all_along_the_border_must_be_tested_first(tested, is_reliable):
    own, others = np.ones(20), np.concatenate([np.zeros(10), np.full(tested, 0.4)])
    unnamed = np.linspace(0, 1, 300) ** 2
    progress = judge(Scores(own, False, 1, own == 0, others, 10, own[:0], unnamed, 1, 0.2), False)[
        1
    ]
    assert progress.reliable == is_reliable
    assert ("look partly like it" in progress.advice) != is_reliable


@pytest.mark.parametrize(("unboxed", "is_reliable"), [(0, True), (4, True), (20, False)])
def test_on_whole_photos_a_few_look_alikes_may_lack_a_box(insects, unboxed, is_reliable):
    examples = named("pest", insects("pest", 20), whole_photo=True)
    examples += named(None, insects("twin", unboxed), whole_photo=True, unboxed=True)
    progress = learn(examples).progress["pest"]
    assert progress.reliable == is_reliable
    assert len(learn(examples).each[0].confused) >= 0.75 * unboxed
    assert ("no label" in progress.advice) == bool(unboxed)


def test_a_species_that_the_detector_does_not_find_is_not_counted(insects):
    examples = named("pest", insects("pest", 20), whole_photo=True)
    examples[4:] = [replace(one, missed=True) for one in examples[4:]]
    progress = learn(examples + named(None, insects("fly", 20))).progress["pest"]
    assert not progress.reliable
    assert "finds only 20%" in progress.advice


@settings(max_examples=8)
@given(st.integers(0, 999))
def test_a_name_never_goes_to_many_strangers_even_if_taught_from_them(row):
    alike = np.argsort(-strangers() @ strangers()[row])[:20]
    lessons = learn(named("pest", strangers()[alike], whole_photo=True))
    assert sum(one is not None for one in lessons.propose(strangers())) <= 0.03 * len(strangers())


def test_held_out_scores_are_those_of_a_fit_without_the_fold(insects):
    rows, own = np.concatenate([insects("pest", 6), insects("fly", 6)]), np.arange(12) < 6
    folds, nothing = np.array([0, 0, 1, 1, 2, 3] * 2) + np.eye(12, dtype=int)[11], rows[:0]
    held_out = scorer.fit_scorer(rows, own, folds, nothing)[1]
    for fold in set(folds):
        rest = folds != fold
        without = scorer.fit_scorer(rows[rest], own[rest], folds[rest], nothing)[0]
        assert held_out[~rest] == pytest.approx(without(rows[~rest]), abs=1e-4)


def test_the_bound_needs_seven_names_without_a_wrong_one():
    enough = [(7, 0), (20, 1), (190, 10)]
    assert all(right_at_least(*names) >= 0.9 for names in enough)
    assert not any(right_at_least(*names) >= 0.9 for names in [(0, 0), (6, 0), (9, 1), (90, 10)])


def test_stored_lessons_give_the_same_answers(insects):
    features = np.concatenate([insects("pest", 12), insects("fly", 300)])
    for lessons in (learn(named("a", features[:12]) + named("b", features[12:24])), learn([])):
        again = Lessons.from_bytes(lessons.to_bytes())
        assert again.progress == lessons.progress
        assert again.propose(features) == lessons.propose(features)
        assert again.propose(features[:0]) == []


WHITEFLY, UNKNOWN = Name("whitefly", 1, -9, None, None), Name(None, 0.4, 1, "unfamiliar", None)


@pytest.mark.parametrize(
    ("name", "proposal", "expected"),
    [
        (WHITEFLY, None, ("whitefly", None, None, "model")),
        (WHITEFLY, Proposal("whitefly", 1, True), ("whitefly", None, None, "model")),
        (WHITEFLY, Proposal("thrips", 1, False), ("whitefly", None, None, "model")),
        (WHITEFLY, Proposal("thrips", 1, True), ("thrips", None, None, "taught")),
        (WHITEFLY, Proposal(DEBRIS, 1, True), (None, "unfamiliar", DEBRIS, "taught")),
        (UNKNOWN, Proposal("thrips", 1, False), (None, "unfamiliar", "thrips", "model")),
        (UNKNOWN, Proposal("thrips", 1, True), ("thrips", None, None, "taught")),
    ],
)
def test_only_a_sure_proposal_changes_what_is_counted(name, proposal, expected):
    given, by = with_proposal(name, proposal)
    assert (given.label, given.abstention, given.guess, by) == expected
