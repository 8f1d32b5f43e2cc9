import json
import os
import shutil

import pytest

from trapline import BundleError, Counter
from trapline.bundle import STARTER, sha256_of


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "bundle")


def edit(bundle, change):
    manifest = json.loads((bundle / "manifest.json").read_text())
    change(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def swap(bundle, network, content):
    """Put in another graph, with the right checksum."""
    (bundle / f"{network}.onnx").write_bytes(content)
    edit(bundle, lambda m: m[network].update(sha256=sha256_of(bundle / f"{network}.onnx")))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda b: os.truncate(b / "detector.onnx", 1000), "checksum"),
        (lambda b: os.truncate(b / "classifier.onnx", 1_100_000_000), "1 GB"),
        (lambda b: (b / "classifier.onnx").unlink(), "classifier.onnx"),
        (lambda b: os.truncate(b / "manifest.json", 50), "not valid JSON"),
        (lambda b: edit(b, lambda m: m.update(format_version=99)), "version 99"),
        (lambda b: edit(b, lambda m: m.update(format_version=1)), "export its run again"),
        (lambda b: edit(b, lambda m: m["detector"].update(threshold=7)), "detector.threshold"),
        (lambda b: edit(b, lambda m: m["species"].pop()), "2 species"),
        (lambda b: swap(b, "detector", b"not a graph"), "cannot load .*detector.onnx"),
        (lambda b: swap(b, "classifier", b""), "cannot load .*classifier.onnx"),
        (lambda b: swap(b, "detector", (b / "classifier.onnx").read_bytes()), "does not run"),
    ],
)
def test_a_damaged_bundle_is_refused_with_the_cause(bundle, damage, cause):
    damage(bundle)
    with pytest.raises(BundleError, match=cause):
        Counter(bundle)


def test_a_changed_threshold_is_another_model(bundle, counter, card):
    edit(bundle, lambda m: m["classifier"].update(energy_threshold=-1000))
    strict = Counter(bundle)
    assert strict.manifest.model_id != counter.manifest.model_id
    assert strict.count(card.pixels).abstentions == 10


def test_a_wrong_bundle_is_a_usage_error(trapline, photos):
    done = trapline("count", photos, "--model", photos)
    assert (done.status, done.out) == (2, "")
    assert "not a bundle" in done.err
