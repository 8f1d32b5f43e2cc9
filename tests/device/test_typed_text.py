import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapline.config import TrapConfig
from trapline.errors import ConfigError
from trapline.settings import load_settings
from trapline.text import species_columns, write_csv

NAMES = ["date", "Date", "date (species)", "date (species) (species)", "=a", "'=a", "thrips"]


@given(st.lists(st.sampled_from(NAMES), unique=True))
def test_no_two_columns_share_a_name_and_ordinary_ones_keep_theirs(labels):
    columns = species_columns(labels, ["date"])
    write_csv(text := io.StringIO(), [["date", *columns]])
    assert len(set(text.getvalue().strip().split(","))) == len(labels) + 1
    for label, column in zip(labels, columns, strict=True):
        assert column.startswith(label)
        assert column == label or label in ("date", "Date", "=a", "'=a")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("trap_id = \u201cnorth\u201d", "straight quotes"),
        ("trap_id = north\n", "put text in quotes"),
        ("trap_id: north\n", "key = value"),
        ('trap_id =\u00a0"north"', "invisible character"),
        ("[site]\nlatitude = 52,1\n", "decimal point"),
        ('[site]\nlatitude = "52.1"', "site.latitude: it must be a number, without quotes"),
        ("[mqtt]\nhome_assistant = True\n", "in lower case"),
        ('state = "C:\\Users"', "single quotes"),
        ('state = "C:\\traps"', "single quotes"),
        ('camera = "csi"', "camera: it must be a section"),
    ],
)
def test_a_slip_in_a_settings_file_is_explained(tmp_path, text, advice):
    (tmp_path / "trap.toml").write_text(text, encoding="utf-8")
    with pytest.raises(ConfigError, match=advice):
        load_settings(TrapConfig, tmp_path / "trap.toml")
