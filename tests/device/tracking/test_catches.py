"""Each insect is counted once. The cards are simulated."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from support.replay import replay, total
from support.scenes import exposed, faded, insect, moved, photo, scatter
from trapline.simulator import weather

INSECTS = scatter(12)
OLD, LATER = INSECTS[:8], INSECTS[8:]


def test_insects_on_the_first_frame_are_not_new_and_later_ones_count_at_once(trap):
    first, second, third = (trap.show(photo(on)) for on in (OLD, INSECTS, INSECTS))
    assert [total(counts, "new") for counts in (first, second, third)] == [0, 4, 0]
    assert [total(counts, "card_total") for counts in (first, second, third)] == [8, 12, 12]
    assert second.new == {"whitefly": 2, "macrolophus": 0, "nesidiocoris": 1}
    (message,) = trap.messages("catches")
    for catch in message["catches"]:
        xmin, ymin, xmax, ymax = catch["box"]
        (piece,) = [one for one in LATER if xmin < one.x < xmax and ymin < one.y < ymax]
        assert (catch["label"] or "fly") == piece.kind
    assert len(message["catches"]) == 4
    assert len({one["catch_id"] for one in trap.messages("abstentions")}) == 3
    assert len(trap.messages("abstentions")) == 3


@pytest.mark.parametrize(
    "effect", [weather.sun, weather.shadow, weather.glare, weather.hand, weather.dew, weather.midge]
)
def test_light_water_and_hands_change_no_catch(trap, effect):
    trap.show(photo(INSECTS))
    ids = set(trap.on_card)
    for seed in (0, 1, 1, 1, 2, None):
        counts = trap.show(photo(INSECTS, None if seed is None else effect, seed))
        assert (counts.quality, total(counts, "card_total")) == ("ok", 12)
    assert set(trap.on_card) == ids


def test_an_insect_behind_a_hand_is_still_on_the_card(trap):
    trap.show(photo(INSECTS))
    covered = photo(INSECTS)
    cv2.circle(covered, (round(INSECTS[0].x), round(INSECTS[0].y)), 130, (135, 160, 215), -1)
    assert total(trap.show(covered), "on_card") == 12


@pytest.mark.parametrize("overlap", [-12, 0, 12])
def test_a_hand_over_half_an_insect_does_not_make_two_of_it(trap, overlap):
    fly = insect("fly", 450, 300)
    trap.show(photo([fly]))
    covered = photo([fly])
    covered[150:450, 250 : 450 + overlap] = (135, 160, 215)
    trap.show(covered)
    assert [total(trap.show(photo([fly])), "card_total") for _ in range(3)] == [1, 1, 1]


def test_insects_that_a_hand_hid_from_the_first_frame_are_not_new(trap):
    covered = photo(INSECTS)
    covered[:, :250] = (135, 160, 215)
    assert total(trap.show(covered), "card_total") < 11
    later = [trap.show(photo(INSECTS)) for _ in range(3)]
    assert sum(total(counts, "new") for counts in later) == 0
    assert total(later[-1], "card_total") == 12


@pytest.mark.parametrize("number", [1, 2, 12])
@pytest.mark.parametrize("nudge", [(6, -4, 0.5, 1), (-35, 25, -2, 1.03)])
def test_a_nudged_camera_adds_no_catch(trap, number, nudge):
    on = INSECTS[:number]
    trap.show(photo(on))
    before = trap.on_card
    for _ in range(3):
        counts = trap.show(moved(photo(on), *nudge))
    assert (total(counts, "card_total"), set(trap.on_card)) == (number, set(before))
    assert all(trap.on_card[one].box != before[one].box for one in before)


@pytest.mark.parametrize("lengths", [0.5, 1, 2])
@pytest.mark.parametrize("number", [1, 8])
def test_an_insect_that_struggles_keeps_its_id(trap, lengths, number):
    on = INSECTS[:number]
    trap.show(photo(on))
    ids = set(trap.on_card)
    for step in (1, 2):
        away = step * lengths * on[0].length_px
        counts = trap.show(photo([replace(on[0], y=on[0].y + away), *on[1:]]))
    assert (total(counts, "card_total"), set(trap.on_card)) == (number, ids)


def test_one_that_lands_beside_another_is_new(trap):
    pair = [insect("whitefly", 400, 300), insect("whitefly", 430, 300)]
    trap.show(photo(pair[:1]))
    assert total(trap.show(photo(pair)), "new") == 1


def test_one_that_lands_against_the_edge_of_a_label_is_new(trap):
    def labelled(insects):
        pixels = photo(insects)
        pixels[200:400, 300:500] = 250
        return pixels

    trap.show(labelled([]))
    shown = [trap.show(labelled([insect("nesidiocoris", 400, 182)])) for _ in range(3)]
    assert sum(total(counts, "new") for counts in shown) == 1


def misted(share):
    def effect(pixels, _):
        soft = cv2.GaussianBlur(pixels, (0, 0), 1.2)
        return cv2.addWeighted(soft, 1 - share, np.full_like(soft, 200), share, 0)

    return effect


@pytest.mark.parametrize("share", [0.5, 0.65, 0.8])
@pytest.mark.parametrize("misty", [[0], [1, 2, 3, 4, 5]])
def test_a_misted_lens_costs_no_name_and_invents_no_arrival(trap, misty, share):
    shown = [trap.show(photo(INSECTS, misted(share) if n in misty else None)) for n in range(9)]
    assert sum(total(counts, "new") for counts in shown if counts.new) == 0
    assert shown[-1].card_total == {"whitefly": 6, "macrolophus": 0, "nesidiocoris": 3}


def test_under_a_pink_grow_light_arrivals_count_at_once_and_cover_the_card(trap):
    before, after = (
        trap.show(cv2.transform(photo(on), np.diag([1.5, 0.6, 1]))) for on in (OLD, INSECTS)
    )
    assert total(after, "new") == 4
    assert 0 < before.coverage < after.coverage


def test_an_escape_leaves_on_card_and_a_return_is_no_catch(trap):
    trap.show(photo(OLD))
    ids = set(trap.on_card)
    gone = trap.show(photo(OLD[1:]))
    assert (total(gone, "on_card"), total(gone, "card_total")) == (7, 8)
    assert total(trap.show(photo(OLD)), "card_total") == 8
    assert set(trap.on_card) == ids


def test_a_decaying_insect_keeps_its_name_until_it_is_gone(trap):
    for strength in (1, 1, 1, 0.8, 0.6, 0.45, 0.3, 0.15, 0.05, 0):
        counts = trap.show(photo([OLD[0], faded(OLD[1], strength), *OLD[2:]]))
        assert (counts.card_total["nesidiocoris"], total(counts, "card_total")) == (2, 8)
    assert counts.on_card["nesidiocoris"] == 1
    assert trap.messages("catches") == []


@pytest.fixture
def doubting(model, monkeypatch):
    """The detector is never sure."""
    detect, threshold = model.detect, model.manifest.detector.threshold

    def capped(*arguments):
        boxes, scores = detect(*arguments)
        return boxes, np.minimum(scores, threshold + 0.01)

    monkeypatch.setattr(model, "detect", capped)


@pytest.mark.parametrize(("frames", "new"), [(1, [0] * 4), (2, [0] * 4), (4, [0, 0, 1, 0])])
def test_a_doubtful_arrival_waits_two_frames_through_restarts(trap, doubting, frames, new):
    trap.show(photo(OLD))
    counted = []
    for frame in range(4):
        trap.restart()
        counted.append(total(trap.show(photo(OLD + LATER[: frame < frames])), "new"))
    assert counted == new


def test_an_arrival_that_is_found_late_is_dated_by_when_it_first_showed(trap, model, monkeypatch):
    trap.show(photo(OLD))
    with monkeypatch.context() as patch:
        patch.setattr(model, "detect", lambda *_: (np.zeros((0, 4)), np.zeros(0)))
        for effect in (None, None, weather.dark, weather.sun):
            trap.show(photo(OLD + LATER[:1], effect))
    trap.rescan()
    assert total(trap.show(photo(OLD + LATER[:1])), "new") == 1
    (message,) = trap.messages("catches")
    assert message["catches"][0]["caught"] == trap.messages("counts")[1]["time"]


def test_an_insect_that_was_missed_until_it_moved_is_no_arrival(trap, model, monkeypatch):
    detect = model.detect

    def missing_the_topmost(*arguments):
        boxes, scores = detect(*arguments)
        return boxes[boxes[:, 1] > 90], scores[boxes[:, 1] > 90]

    fly, others = insect("fly", 450, 45), [one for one in OLD if one.y > 150]
    with monkeypatch.context() as patch:
        patch.setattr(model, "detect", missing_the_topmost)
        assert total(trap.show(photo([fly, *others])), "card_total") == len(others)
    shown = [trap.show(photo([replace(fly, x=520), *others])) for _ in range(3)]
    assert [total(one, "new") for one in shown] == [0] * 3
    assert total(shown[-1], "card_total") == len(others) + 1


def test_a_speck_that_was_passed_over_is_not_new_when_its_score_rises(trap, model, monkeypatch):
    detect = model.detect

    def scoring_the_topmost(score):
        def rescored(*arguments):
            boxes, scores = detect(*arguments)
            scores[boxes[:, 1].argmin()] = score
            return boxes, scores

        return rescored

    for change in (-0.05, 0.1, 0.1, 0.1):
        threshold = model.manifest.detector.threshold
        monkeypatch.setattr(model, "detect", scoring_the_topmost(threshold + change))
        trap.rescan()
        assert total(trap.show(photo(OLD)), "card_total") == 7


def test_a_name_is_revised_by_later_views_and_then_holds(trap):
    def show(kind):
        return trap.show(photo([*OLD[:4], insect(kind, LATER[0].x, LATER[0].y)]))

    trap.show(photo(OLD[:4]))
    assert show("fly").abstentions.new == 1
    for kind in ["nesidiocoris"] * 4 + ["fly"] * 5:
        counts = show(kind)
        assert total(counts, "new") == 0
    assert counts.card_total == {"whitefly": 2, "macrolophus": 0, "nesidiocoris": 2}
    assert counts.abstentions.card_total == 1
    arrival, revision = trap.messages("catches")
    (revised,) = revision["revisions"]
    assert (revision["catches"], revised["catch_id"]) == ([], arrival["catches"][0]["catch_id"])
    assert [revised[key] for key in ("old_label", "label", "by")] == [
        None,
        "nesidiocoris",
        "model",
    ]


def test_a_name_settles_only_on_views_that_the_classifier_took(trap, model, monkeypatch):
    views, examine = [], model.examine
    monkeypatch.setattr(model, "examine", lambda *a: views.extend(a[1]) or examine(*a))
    for _ in range(13):
        trap.show(photo(INSECTS))
        assert len(views) >= 3 * trap.db["catches"].count_where("views IS NULL")
    assert (len(views), trap.db["catches"].count_where("views IS NULL")) == (36, 12)


def half_fogged(pixels, _):
    pixels[:, :700] = cv2.GaussianBlur(pixels, (0, 0), 7)[:, :700]
    return pixels


def cloth(pixels, rng):
    weave = rng.integers(60, 160, (152, 224, 1), np.uint8).repeat(3, axis=2)
    return cv2.resize(weave, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST)


@pytest.mark.parametrize(
    ("effect", "qualities"),
    [
        (weather.dark, {"dark"}),
        (weather.overexposed, {"overexposed"}),
        (weather.blurred, {"blurred"}),
        (half_fogged, {"blurred"}),
        (weather.blocked, {"blocked", "blurred"}),
        (cloth, {"no_card"}),
    ],
)
def test_a_blind_frame_is_null_and_changes_nothing(trap, effect, qualities):
    before = trap.show(photo(INSECTS))
    for seed in range(3):
        blind = trap.show(photo(INSECTS, effect, seed))
        assert blind.quality in qualities
        assert (blind.new, blind.on_card, blind.coverage) == (None, None, None)
        assert (blind.card_id, blind.card_total) == (before.card_id, before.card_total)
    after = trap.show(photo(INSECTS))
    assert (after.card_id, after.on_card) == (before.card_id, before.on_card)


def test_a_palm_over_the_lens_is_no_fresh_card_in_warm_light_either(trap):
    warm = cv2.transform(photo(INSECTS), np.diag([1, 0.82, 1]))
    trap.show(warm)
    palm = exposed(warm)
    palm[:, :-40] = (88, 103, 149)
    palm[:, -40:] = np.random.default_rng(0).integers(10, 70, (len(palm), 40, 1))
    assert [trap.show(exposed(palm)).new for _ in range(3)] == [None] * 3


def test_a_frozen_camera_is_null(trap):
    pixels = photo(OLD)
    shown = [trap.show(one) for one in (pixels, pixels, pixels, exposed(pixels))]
    assert [counts.quality for counts in shown] == ["ok", "frozen", "frozen", "ok"]
    assert (shown[1].new, shown[1].on_card) == (None, None)


def test_only_what_changed_is_looked_at_until_a_full_scan_is_due(tmp_path, model, monkeypatch):
    scanned, examined = [], []
    detect, examine = model.detect, model.examine
    monkeypatch.setattr(model, "detect", lambda *a: scanned.append(a[0].size) or detect(*a))
    monkeypatch.setattr(model, "examine", lambda *a: examined.append(len(a[1])) or examine(*a))
    work = []
    with replay(tmp_path, model, full_scan_every=6) as trap:
        for on in [OLD[:2]] * 4 + [OLD[:3]] * 3:
            trap.show(photo(on))
            work.append((sum(scanned), sum(examined)))
            scanned.clear()
            examined.clear()
    whole = work[0][0]
    assert work[3] == (0, 0)
    assert 0 < work[4][0] < whole / 10
    assert work[4][1] == 1
    assert work[6][0] == whole


def test_blur_shows_even_if_the_detector_still_finds_every_catch(trap):
    flies = scatter(10, kinds=["fly"])
    trap.show(photo(flies))
    assert trap.show(photo(flies, half_fogged)).quality == "blurred"
    assert trap.show(photo(flies)).quality == "ok"


@pytest.mark.parametrize(("size_mm", "quality"), [((120, 80), "ok"), ((400, 250), "too_far")])
def test_a_card_of_known_size_needs_pixels_enough_though_it_fills_the_photo(
    tmp_path, model, size_mm, quality
):
    with replay(tmp_path, model, size_mm=size_mm) as trap:
        assert trap.show(photo(INSECTS[:3])).quality == quality
