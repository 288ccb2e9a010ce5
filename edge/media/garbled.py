"""Telling IPTC's garbled copies of keywords from keywords of its own.

Programs write each keyword twice: to XMP in Unicode, and to IPTC in whatever character set the computer had. Which one
that was is never guessed. A copy is known by the ASCII letters that it has in common with the keyword.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from edge.util.text import plain, tag_key

_IPTC_KEYWORD_BYTES = 64
_LOST_LETTERS = re.compile(r"[^\0-\x7f]+|\?+")
# In the character sets of East Asia, a letter's second byte may look like ASCII.
_LOST_WIDE_LETTERS = re.compile(r"(?:[^\0-\x7f][@-~]?|\?)+")
# What bytes that are not UTF-8 are shown as.
_WESTERN_LETTERS = set(bytes(range(256)).decode("cp1252", "replace") + bytes(range(256)).decode("latin-1"))


def _outline(keyword: str, lost: re.Pattern[str] = _LOST_LETTERS) -> str:
    return re.sub(r"\?+", "?", lost.sub("?", keyword)).casefold()


def without_garbled(iptc: Sequence[str], xmp: Sequence[str]) -> list[str]:
    """Return IPTC's keywords, but for those that are damaged copies of XMP's."""
    if not iptc or not xmp:
        return list(iptc)
    intact, known = set(map(tag_key, iptc)), set(map(tag_key, xmp))
    lacking = {unicodedata.normalize("NFC", each) for each in xmp if tag_key(each) not in intact}
    outlines = Counter(_outline(each) for each in lacking if not each.isascii())
    simplified = {plain(each) for each in lacking}
    cut_short = {each.encode()[:_IPTC_KEYWORD_BYTES].decode(errors="ignore").strip() for each in lacking}

    def is_copy(keyword: str) -> bool:
        if plain(keyword) in simplified or keyword.strip() in cut_short:
            return True
        if set(keyword) <= _WESTERN_LETTERS:
            for outline in (_outline(keyword), _outline(keyword, _LOST_WIDE_LETTERS)):
                if outlines[outline]:
                    outlines[outline] -= 1  # a keyword has one copy, so a second of that outline is another keyword
                    return True
        return False

    return [keyword for keyword in iptc if tag_key(keyword) in known or not is_copy(keyword)]
