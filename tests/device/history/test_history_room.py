"""Which photos are kept, and which are given up. The cards are simulated."""

import errno
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.scenes import photo, scatter
from trapline.config import StorageConfig
from trapline.history import keeper
from trapline.history.files import kept_names
from trapline.history.thinning import least_missed
from trapline.service import storage
from trapline.service.storage import Storage, kept_photos, make_room_to_start
from trapline.store.history import KeptFrame

INSECTS = scatter(9, seed=1)


def kept(state):
    return [int(name[:10]) for name in kept_names(state)]


def thinned(cards, landings, number):
    """Give photos up until this many are left. `cards` has the card of each frame."""
    frames = [KeptFrame(n, str(n), card, "", True, 1, 1) for n, card in enumerate(cards, 1)]
    while len(frames) > number:
        gone = least_missed(frames, landings, len(frames) - number)
        assert 0 < len(set(gone)) == len(gone) <= len(frames) - number
        frames = [frame for frame in frames if frame.name not in gone]
    return [frame.id for frame in frames]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.booleans()), min_size=1, max_size=80))
def test_no_arrival_loses_its_photo_while_a_quiet_one_could_go(frames):
    cards = [card for card, _ in frames]
    landings = {
        card: [n for n, frame in enumerate(frames, 1) if frame == (card, True)] for card in "ab"
    }
    arrivals = {*landings["a"], *landings["b"]}
    # Each card's first and last photo stay too, and so do the four newest.
    assert arrivals <= set(thinned(cards, landings, len(arrivals) + 8))
    assert thinned(cards, landings, 1) == [len(frames)]


def test_a_long_past_grows_coarser_with_age_and_each_card_keeps_its_last_photo():
    cards = [f"card {n // 200}" for n in range(2000)]
    left = thinned(cards, {card: range(1, 2001) for card in cards}, 200)
    assert set(range(200, 2001, 200)) | set(range(1970, 2001)) <= set(left)
    by_quarter = np.histogram(left, 4, (0, 2000))[0].tolist()
    assert by_quarter == sorted(by_quarter)


@pytest.fixture
def keeping(trap, tmp_path):
    """Show a card with this many insects at each hour, and return the storage that kept them."""

    def show(numbers, **settings):
        room = Storage(tmp_path / "state", trap.db, trap.outbox, StorageConfig(**settings))
        for number in numbers:
            trap.show(photo(INSECTS[:number]), steps=6)
            room.keep_moment(*trap.ledger.take_sight())
        return room

    return show


def test_pictures_give_way_to_the_store_and_arrivals_last_longest(
    keeping, trap, tmp_path, monkeypatch
):
    state = tmp_path / "state"
    room = keeping([4, 4, 5, 5, 5, 6, 6, 6, 6, 6, 6], max_mb=20)
    assert kept(state) == list(range(1, 12))
    # A replaced store left this one.
    shutil.copy(next(state.glob("history/*")), state / "history/0000000003-20200101T000000Z-ab")
    noise = np.random.default_rng(0).integers(0, 256, (600, 900, 3), np.uint8)
    room = keeping([], max_mb=20)
    for number in range(30):
        room.keep_photo(f"{number}Z", noise)
    assert (len(kept(state)), "29Z" in kept_photos(state), room.used_mb <= 20) == (12, True, True)

    crops = trap.db["crops"].count
    trap.db.execute("CREATE TABLE growth AS SELECT zeroblob(8000000)")
    assert (room.tidy(), room.used_mb <= 20, len(kept(state))) == (None, True, 12)

    # Other files fill the disk, a picture's worth at a time.
    for number, left in ((7, [1, 3, 6, 8, 9, 10, 11]), (1, [11])):
        monkeypatch.setattr(
            storage, "free_mb", lambda _, n=number: 200 + (n - len(kept(state))) / 99
        )
        assert (room.tidy(), kept(state), trap.db["crops"].count) == (None, left, crops)


def test_a_full_disk_loses_the_picture_and_no_count(keeping, trap, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    state = tmp_path / "state"
    with monkeypatch.context() as patch:
        patch.setattr(keeper, "write_whole", refuse)
        keeping([4, 5])
    assert (kept(state), len(trap.on_card)) == ([], 5)
    keeping([5], keep_photos=False)
    (draft := state / "history/.0000000003-20260601T000000Z-ab.part").write_bytes(b"cut short")
    keeping([6, 7])
    assert (kept(state), draft.exists()) == ([4, 5], False)
    monkeypatch.setattr(storage, "free_mb", lambda _: 300 - 100 * len(kept(state)))
    make_room_to_start(state, StorageConfig(min_free_mb=200))
    assert kept(state) == [5]
