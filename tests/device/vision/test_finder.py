"""A card is outlined wherever it lies, and nothing beside it counts. All is simulated."""

import json

import cv2
import numpy as np
import pytest

from support.places import BENCH, WHITE_TABLE, lay, plants, table
from support.scenes import insect, scatter
from trapline.simulator import weather
from trapline.simulator.card import SimulatedCard, draw_card
from trapline.vision.boxes import contains
from trapline.vision.finder import find_cards
from trapline.vision.framing import frame_card
from trapline.vision.outline import area, holds, rectangle
from trapline.vision.pose import move

SMALL, LARGE = (800, 600), (2400, 1800)
YELLOW, BLUE, WHITE = (12, 212, 238), (200, 110, 25), (244, 246, 247)
PLACES = {
    "wood": table,
    "bench": lambda size: table(size, BENCH),
    "white table": lambda size: table(size, WHITE_TABLE),
    "plants": plants,
}


def plain_card(colour, size=(896, 608)):
    return SimulatedCard(np.full((*size[::-1], 3), colour, np.uint8), scatter(12)).pixels


def corners_in(card, onto):
    return move(rectangle(0, 0, *card.shape[1::-1]), onto)


def is_within(outlines, points):
    return np.any([holds(outline, points) for outline in outlines], axis=0).all()


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("colour", [YELLOW, BLUE, WHITE])
def test_a_card_is_outlined_whole_and_closely(colour, place):
    rng, card, behind = np.random.default_rng(0), plain_card(colour), PLACES[place](SMALL)
    for _ in range(4):
        pose = rng.uniform((0.4, -40, -0.2), (0.55, 40, 0.2))
        photo, onto = lay(card, behind, *pose)
        (outline,), corners = find_cards(photo), corners_in(card, onto)
        assert holds(outline, corners).all(), pose
        assert area(outline) < 1.25 * area(corners), pose


@pytest.mark.parametrize("effect", [weather.shadow, weather.glare, weather.hand, weather.sun])
@pytest.mark.parametrize("colour", [YELLOW, BLUE, WHITE])
@pytest.mark.parametrize("width", [0.7, 1.4])
def test_light_and_hands_cut_no_card_away(colour, effect, width):
    card = plain_card(colour)
    photo, onto = lay(card, table(SMALL), width, degrees=4)
    inner = move(np.array([(one.x, one.y) for one in scatter(12)]), onto)
    inner = inner[contains(np.array([0, 0, *SMALL]), inner)]
    found = 0
    for seed in range(8):
        spoilt = effect(photo, np.random.default_rng(seed))
        x, y = inner.astype(int).T
        covered = (spoilt[y, x] != photo[y, x]).any(axis=1) & (effect is weather.hand)
        if outlines := find_cards(spoilt):
            found += 1
            assert is_within(outlines, inner[~covered]), seed
    # A large hand can leave too little of a card's shape, which gives no count at all.
    assert found >= (8 if colour == YELLOW or effect in (weather.shadow, weather.sun) else 4)


def test_a_table_of_a_cards_hue_is_no_card_when_a_card_lies_on_it():
    photo, onto = lay(card := plain_card(YELLOW), table(SMALL, (105, 175, 210)), degrees=10)
    (outline,) = find_cards(photo)
    assert area(outline) < 1.25 * area(corners_in(card, onto))


@pytest.mark.parametrize("colour", [WHITE_TABLE, (110, 190, 225)], ids=["white", "pine"])
@pytest.mark.parametrize("first", [YELLOW, WHITE])
def test_a_dirty_white_card_is_found_on_a_pale_table_beside_another(colour, first):
    dirty, rng = plain_card(WHITE), np.random.default_rng(0)
    # Stains of the table's level break the faint step along the card's rim.
    for spot in rng.integers(0, (896, 608), (40, 2)).tolist():
        cv2.circle(dirty, spot, 30, (208, 214, 218), -1)
    photo, corners = table(SMALL, colour), []
    for card, x in ((plain_card(first), 0.26), (dirty, 0.74)):
        photo, onto = lay(card, photo, 0.5, degrees=86, middle=(x, 0.5))
        corners.append(corners_in(card, onto))
    outlines = find_cards(photo)
    assert sum(map(area, outlines)) < 1.25 * sum(map(area, corners))
    assert is_within(outlines, np.concatenate([0.98 * one + 0.02 * one.mean(0) for one in corners]))


@pytest.mark.parametrize("level", range(20, 160, 10))
def test_a_white_card_is_found_between_bars_of_any_grey(level):
    grain = np.random.default_rng(0).uniform(0.8, 1.2, (12, 40, 1)).repeat(3, axis=2)
    bench = cv2.resize((level * grain).astype(np.uint8), SMALL)
    bench[:, 130:670] = cv2.resize(plain_card(WHITE), (540, 600))
    assert is_within(find_cards(bench), rectangle(131, 1, 669, 599))


def test_a_tan_insect_is_no_card_but_a_distant_card_on_a_white_table_is():
    for colour, share in (((100, 170, 200), 1), (YELLOW, 0)):
        photo = cv2.rectangle(table(SMALL, WHITE_TABLE), (300, 300), (370, 350), colour, -1)
        (outline,) = find_cards(photo)
        assert area(outline) / (SMALL[0] * SMALL[1]) == pytest.approx(share, abs=0.02)


def test_a_printed_panel_or_a_glare_is_not_taken_for_the_card():
    liner = table(SMALL, (215, 215, 220))
    printed = cv2.rectangle(liner.copy(), (200, 150), (600, 450), (215, 185, 170), -1)
    for photo in (printed, cv2.ellipse(liner, (400, 300), (220, 150), 20, 0, 360, (250,) * 3, -1)):
        assert [area(one) for one in find_cards(photo)] == [SMALL[0] * SMALL[1]]


def test_a_stem_across_a_card_and_a_leaf_over_its_corner_cut_nothing_away():
    card = plain_card(YELLOW)
    photo, onto = lay(card, plants(SMALL), 0.7)
    cv2.line(photo, (300, 0), (340, 600), (30, 90, 40), 50)
    cv2.circle(photo, (680, 110), 70, (30, 90, 40), -1)
    outlines = find_cards(photo)
    assert is_within(outlines, move(np.array([[9, 9], [9, 599], [887, 599], [887, 9]]), onto))


@pytest.mark.parametrize("second", [YELLOW, BLUE, WHITE])
def test_each_of_several_cards_is_outlined(second):
    photo, corners = table(SMALL), []
    for colour, x in ((YELLOW, 0.26), (second, 0.74)):
        card = plain_card(colour)
        photo, onto = lay(card, photo, 0.5, degrees=86, middle=(x, 0.5))
        corners.append(corners_in(card, onto))
    outlines = find_cards(photo)
    assert len(outlines) == 2
    assert is_within(outlines, np.concatenate(corners))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("width", "x"), [(0.65, 0.85), (0.4, 0.76)], ids=["cut", "small"])
def test_a_white_card_beside_another_is_told_from_a_tag_by_its_insects(place, width, x):
    first, _ = lay(plain_card(YELLOW), PLACES[place](SMALL), 0.62, 88, middle=(0.28, 0.5))
    tag = np.full((608, 896, 3), WHITE, np.uint8)
    cv2.putText(tag, "BAY 7", (150, 350), cv2.FONT_HERSHEY_SIMPLEX, 5, (20, 20, 20), 10)
    for beside, outlines in ((plain_card(WHITE), 2), (tag, 1)):
        assert len(find_cards(lay(beside, first, width, 86, middle=(x, 0.5))[0])) == outlines


def test_real_dirty_tables_and_tags_are_no_second_card(real_data):
    for number in (1, 22, 57, 74, 81, 91):
        photo = cv2.imread(str(real_data / f"phone-cards/images/card{number:03}.jpg"))
        assert len(find_cards(photo)) == 1, number


def test_any_picture_is_framed_within_itself_and_within_the_cost_of_a_whole_scan(model):
    rng, spec = np.random.default_rng(0), model.manifest.detector
    for _ in range(150):
        blocks = rng.integers(0, 256, (*rng.integers(1, 6, 2), 3), np.uint8)
        photo = cv2.resize(blocks, (2 ** rng.uniform(0, 11, 2)).astype(int), None, 0, 0, 0)
        field, window, scale, _ = frame_card(photo, spec).viewport
        assert min(window.size) > 0
        assert contains(np.array(field), np.reshape(window, (2, 2))).all()
        assert field.full_scale(spec) <= scale <= window.full_scale(spec)


@pytest.fixture(scope="module")
def on_a_table():
    """A tilted card at half the photo's width, with flies on the table beside it."""
    card = draw_card({"whitefly": 10, "nesidiocoris": 3}, seed=2, size=(1400, 900))
    behind = table(LARGE)
    for x, y in ((200, 200), (700, 420), (1750, 1400), (2200, 900)):
        insect("fly", x, y).stick_on(behind)
    return card, *lay(card.pixels, behind, 0.5, degrees=20, tilt=0.1)


def test_only_the_card_is_counted_and_boxes_stay_in_the_photos_pixels(counter, on_a_table):
    card, photo, onto = on_a_table
    result = counter.count(photo)
    assert (result.counts, result.abstentions) == (counter.count(card.pixels).counts, 0)
    boxes = np.array([one.box for one in result.insects])
    spots = move(np.array([(one.x, one.y) for one in card.insects]), onto)
    assert contains(boxes[:, None], spots[None]).any(axis=0).all()


def test_the_outline_is_printed_and_drawn(trapline, tmp_path, on_a_table):
    card, photo, onto = on_a_table
    cv2.imwrite(str(tmp_path / "a.jpg"), photo)
    done = trapline("count", tmp_path / "a.jpg", "--json", "--annotate", tmp_path)
    outline = np.array(json.loads(done.out)["card"])
    assert outline == pytest.approx(corners_in(card.pixels, onto), abs=50)
    x, y = outline[0]
    drawn = cv2.imread(str(tmp_path / "a.annotated.jpg"))[y, x]
    assert drawn == pytest.approx([255, 0, 255], abs=40)
