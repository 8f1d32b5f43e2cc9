"""A large photo is decoded at half size, which nothing that is stored or shown may betray."""

import json
import shutil
from datetime import timezone

import cv2
import numpy as np
import pytest

from support.scenes import exposed, insect, scatter
from trapline.bundle import STARTER
from trapline.cameras.folder import FolderCamera
from trapline.config import TrapConfig
from trapline.service.startup import open_trap
from trapline.simulator.card import SimulatedCard
from trapline.store.crops import crop_of
from trapline.store.database import read_store
from trapline.vision.photo import Photo, encode_jpeg

CARD, ZOOM = scatter(6, kinds=["nesidiocoris", "fly"]), 3
LATECOMER = insect("whitefly", 450, 560)


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    """The starter, with a scan so small that 5 megapixels are a large photo."""
    folders = {}
    for may_halve in (False, True):
        folder = folders[may_halve] = shutil.copytree(STARTER, tmp_path_factory.mktemp("m") / "b")
        manifest = json.loads((folder / "manifest.json").read_bytes())
        manifest["detector"]["scan_megapixels"] = 0.6
        manifest["half_size_photos"] = may_halve
        (folder / "manifest.json").write_text(json.dumps(manifest))
    return folders


def large_photo(insects):
    """Its fine stripes are gone at half size."""
    card = SimulatedCard(np.full((608, 896, 3), (12, 212, 238), np.uint8), insects)
    pixels = cv2.resize(exposed(card.pixels), None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_CUBIC)
    pixels[::2] -= pixels[::2] // 10
    return pixels


def has_stripes(pixels):
    return np.abs(np.diff(pixels[:12, :, 1].astype(int), axis=0)).mean() > 8


def test_a_card_carries_on_at_half_size_and_its_crops_end_up_whole(tmp_path, bundles):
    (photos := tmp_path / "photos").mkdir()

    def count(insects, may_halve):
        name = f"2026-06-01T10{len(list(photos.iterdir())):02}00Z.jpg"
        cv2.imwrite(str(photos / name), large_photo(insects))
        settings = {"model": bundles[may_halve], "card": {"full_scan_every": 2}}
        widths = []
        with open_trap(TrapConfig(state=tmp_path / "state", **settings)) as trap:
            camera = FolderCamera(photos, timezone.utc, trap.is_done, settle_s=0)
            trap.run(camera, True, lambda pixels, _: widths.append(pixels.shape[1]))
        assert widths == [896 * ZOOM // (1 + may_halve)]
        assert trap.live_state.layout().size == (896 * ZOOM, 608 * ZOOM)
        assert has_stripes(trap.live_state.piece_of_photo(100, 100, 50))
        return trap.live_state.layout().places

    def crop(catch_id):
        with read_store(tmp_path / "state") as db:
            return cv2.imdecode(np.frombuffer(crop_of(db, catch_id), np.uint8), cv2.IMREAD_COLOR)

    before, after = count(CARD, may_halve=False), count([*CARD, LATECOMER], may_halve=True)
    (new,) = after.keys() - before.keys()
    assert {one: after[one] for one in before} == {
        one: pytest.approx(box, abs=1) for one, box in before.items()
    }
    assert np.reshape(after[new], (2, 2)).mean(axis=0) == pytest.approx(
        (ZOOM * LATECOMER.x, ZOOM * LATECOMER.y), abs=8
    )
    coarse = crop(new)
    assert count([*CARD, LATECOMER], may_halve=True).keys() == after.keys()
    assert (has_stripes(coarse), has_stripes(crop(new))) == (False, True)
    assert crop(new).shape == coarse.shape


def test_a_large_photo_is_held_at_half_size_only_if_it_can_be_decoded_again():
    photo = Photo.of(np.full((2801, 4001, 3), (12, 212, 238), np.uint8))
    assert photo.lightened() is photo
    light = photo.with_jpeg(encode_jpeg(photo.pixels)).lightened()
    assert (light.size, light.shrink) == (photo.size, 2)
    assert cv2.absdiff(light.whole(), photo.pixels).max() <= 2
