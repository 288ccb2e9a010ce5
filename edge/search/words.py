"""Splitting names and queries into plain words."""

import re
import unicodedata
from functools import lru_cache

from edge.util.text import tag_key

PUNCTUATION = r"!-/:-@\[-`{-~\u00a1\u00bf\u2010-\u2027\u3001\u3002"
WORD = re.compile(rf"\d{{4}}-\d\d(?:-?\d\d)?(?!\d)|[^\s{PUNCTUATION}]+")


def without_accents(text: str) -> str:
    return text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def plain(text: str) -> str:
    """Fold text and take off its accents, so that "cafe" finds Café."""
    return without_accents(tag_key(text))


@lru_cache(1 << 15)
def phrase_of(text: str) -> str:
    """Return a text's plain words, with a space between each two."""
    return " ".join(WORD.findall(re.sub("['\u2019]s\\b", "", plain(text))))
