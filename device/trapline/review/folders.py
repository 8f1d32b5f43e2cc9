"""Give each name a folder that any system can hold, and that no other name shares."""

import re

from trapline.store.verdicts import OTHER
from trapline.vision.results import DEBRIS

_FIXED = {DEBRIS: "debris", OTHER: "other_insect"}
_UNSAFE = re.compile(
    r"""[%/\\<>:"|?*\x00-\x1f]
    # A hidden folder, a spreadsheet's formula or error, or an end that Windows drops.
    | ^[.\ @=+#-] | [.\ ]$
    # The first letter of a device's name on Windows, or of one that means something to training.
    | ^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).
    | ^(?=(train(ing)?|val(id(ation)?)?|test(ing)?|other_insect|crops\.toml|species\.csv)$).""",
    re.IGNORECASE | re.VERBOSE,
)


def folder_of(name: str) -> str:
    """Return the name with each character that a folder cannot have written as in a URL."""
    return _FIXED.get(name) or _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name)
