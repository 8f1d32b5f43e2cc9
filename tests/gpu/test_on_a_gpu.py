"""The real thing, on a machine that has it. CI has none, so these skip there too."""

from importlib.util import find_spec

import pytest

from trapline import Counter
from trapline.vision.model import Model

pytestmark = pytest.mark.skipif(not find_spec("tensorrt"), reason="TensorRT is not installed")


def test_real_engines_count_as_the_cpu_does(card, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert Model(backend="tensorrt").backend.startswith("tensorrt")
    assert len(list(tmp_path.rglob("*.plan"))) == 2
    result = Counter(backend="tensorrt").count(card.pixels)
    assert (result.counts, result.abstentions) == (card.counts, card.abstentions)
