"""The real photos, and the three ways to leave cards and cameras out of them."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("TRAPLINE_DATA", ROOT.parent / "shared/data")).resolve()
SETS = tuple(
    DATA / name for name in ("greenhouse", "greenhouse-more", "field", "no-insects", "phone-cards")
)
# Never trained on, and never used to choose a threshold.
LINERS = DATA / "white-liners"
RECIPE = ROOT / "training/starter.toml"
# Each field camera and each card of `greenhouse` is left out once. Calibration photos come from
# the rest.
_PHONE_CALIBRATION = "card03[2-9].*"
FOLDS = {
    "a": (
        ["5595c586*", "15e612cd*", "1000.*", "1025.*", "1113.*", "1238.*"],
        ["1112.*", "1239.*", "08038ade.2020-08-23*", "0a5bb6f4.2020-06-30*", _PHONE_CALIBRATION],
    ),
    "b": (
        ["08038ade*", "e086a015*", "1024.*", "1026.*", "1110.*", "1237.*"],
        ["1112.*", "1239.*", "5595c586.2020-08-31*", "0a5bb6f4.2020-06-30*", _PHONE_CALIBRATION],
    ),
    "c": (
        ["0a5bb6f4*", "afbd6f68*", "1112.*", "1115.*", "1239.*"],
        ["1110.*", "1238.*", "08038ade.2020-08-23*", "5595c586.2020-08-31*", _PHONE_CALIBRATION],
    ),
}
