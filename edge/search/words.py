"""Splitting names and queries into plain words."""

import re
from functools import lru_cache

from edge.util.text import plain

PUNCTUATION = r"!-/:-@\[-`{-~\u00a1\u00bf\u2010-\u2027\u3001\u3002"
WORD = re.compile(rf"\d{{4}}-\d\d(?:-?\d\d)?(?!\d)|[^\s{PUNCTUATION}]+")


@lru_cache(1 << 15)
def phrase_of(text: str) -> str:
    """Return a text's plain words, with a space between each two."""
    return " ".join(WORD.findall(re.sub("['\u2019]s\\b", "", plain(text))))
