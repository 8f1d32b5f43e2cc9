"""Search and sort the names of traps and sites as people type and read them."""

import re
import unicodedata
from functools import lru_cache

from trapline import files

_ACCENTS = re.compile("[\u0300-\u036f]")
# Unicode does not take these apart into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_SEPARATORS = re.compile(r"[\s_.,:/\u2010-\u2015-]+")
# A page sorts every trap of the fleet.
_NAMES_KEPT = 20_000


@lru_cache(maxsize=_NAMES_KEPT)
def folded(text: str) -> str:
    """Return text without capitals or accents, and with one space wherever its words part."""
    letters = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _SEPARATORS.sub(" ", letters.translate(_PLAIN_LETTERS)).strip()


@lru_cache(maxsize=_NAMES_KEPT)
def site_key(site: str | None) -> str:
    """Return what two spellings of one site share. Accents count: house Å is not house A."""
    return " ".join(unicodedata.normalize("NFC", site or "").casefold().split())


@lru_cache(maxsize=_NAMES_KEPT)
def natural_key(text: str) -> tuple[str | int, ...]:
    """Return a key that sorts row-2 before Row 10, and Ávila before Bilbao."""
    # Python refuses to read a number of thousands of digits.
    return tuple(files.natural_key(folded(text)[:200]))


def matches(search: str, *texts: str | None) -> bool:
    """Return whether a search is found in some texts, read forwards or backwards as one."""
    wanted, *parts = (folded(text or "").replace(" ", "") for text in (search, *texts))
    return wanted in "".join(parts) or wanted in "".join(reversed(parts))
