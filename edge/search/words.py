"""Splitting names and queries into plain words."""

import re
from functools import lru_cache

from edge.util.text import plain

# Spanish marks; dashes and quotes; Chinese and Japanese stops and brackets; the full-width forms of ASCII's.
NON_ASCII_PUNCTUATION = (
    r"\u00a1\u00bf\u2010-\u2027\u3001\u3002\u3008-\u3011\u3014-\u301f\u30fb"
    r"\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65"
)
PUNCTUATION = rf"!-/:-@\[-`{{-~{NON_ASCII_PUNCTUATION}"
WORD = re.compile(rf"\d{{4}}-\d\d(?:-?\d\d)?(?!\d)|[^\s{PUNCTUATION}]+")


@lru_cache(1 << 15)
def phrase_of(text: str) -> str:
    """Return a text's plain words, with a space between each two."""
    return " ".join(WORD.findall(re.sub("['\u2019]s\\b", "", plain(text))))
