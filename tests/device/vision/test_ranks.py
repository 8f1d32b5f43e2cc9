import numpy as np
import pytest

from trapline.vision.ranks import quantile


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
@pytest.mark.parametrize("shape", [(1,), (2,), (37,), (50, 3)])
def test_a_quantile_is_numpys(kind, shape):
    values = np.random.default_rng(0).uniform(0, 255, shape).astype(kind)
    for share in (0, 0.1, 0.5, 0.95, 1):
        assert quantile(values, share) == pytest.approx(np.quantile(values, share, axis=0))
