"""Export measures how far one view of a crop can be trusted."""

import numpy as np
import pytest

from trapline_export.calibrate import clear_energy


@pytest.mark.parametrize(
    ("insects", "slip", "expected"), [(40, 0.8, 0.8), (40, 0.1, 0.5), (40, 3, 1.5), (5, 0.1, 1.5)]
)
def test_one_view_is_trusted_as_far_as_turns_were_seen_to_agree(insects, slip, expected):
    assert clear_energy(np.tile([-9 - slip, -9 + slip], (insects, 4))) == expected
