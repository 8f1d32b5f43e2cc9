"""What a person has said of one insect."""

from dataclasses import dataclass

from trapline.arrays import Floats


@dataclass(frozen=True, eq=False)
class Example:
    # A species, DEBRIS, or None for some other insect.
    label: str | None
    features: Floats
    # A JPEG, from which a later release takes features of its own. Learning does not need it.
    picture: bytes
    # Its card or photo. Where it can, the learner measures itself on other cards.
    group: str
    # The person has said only that it is not `label`.
    rejected: bool = False
    # It is from a photo or card, nearly all of whose other finds are examples too.
    whole_photo: bool = False
    # The detector found it on such a photo, and nobody labelled it. It may be a missed pest.
    unboxed: bool = False
    # The detector did not find it: a person drew its box.
    missed: bool = False
