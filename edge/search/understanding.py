"""Understanding a query: what in it is exact, what is to be left out, and what describes the picture."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from edge.search import dates as date_words
from edge.search.contents import Scores
from edge.search.dates import Dates, dates_in
from edge.search.index import WEAK, Hit, Index, tag_scores
from edge.search.words import WORD, phrase_of
from edge.vision.vocabulary import find_word

MAX_PHRASE_WORDS = 5
_PREPOSITIONS = {"at", "from", "in", "near", "on", "during", "im", "am", "bei", "en", "v"}
_FILLER = {
    *("a", "an", "and", "at", "from", "in", "my", "near", "of", "on", "our", "the", "to", "with", "during", "taken"),
    *("photo", "photos", "picture", "pictures", "image", "images"),
}
_COLOURS = ("black", "blue", "brown", "gray", "green", "grey", "pink", "purple", "red", "white", "yellow")
# Besides the vocabulary's words, these describe a picture more often than they mean a keyword, a town or a folder.
_EVERYDAY = {
    *_COLOURS,
    *(
        "young",
        "little",
        "man",
        "woman",
        "boy",
        "girl",
        "home",
        "long",
        "will",
        "bath",
        "reading",
        "nice",
        "split",
        "sale",
        "chad",
    ),
}
_QUERY_WORD = re.compile(
    rf"(?P<minus>(?<!\S)[-\u2212\u2013](?P<quote>[\"\u201c])?)?(?P<word>{WORD.pattern})(?:['\u2019]s\b)?"
)
_SAID = {"typed title": "title", "region": "place"}


class _Word(NamedTuple):
    text: str  # plain
    start: int  # in the query
    end: int
    is_capital: bool  # though it is not the first
    is_excluded: bool


class Term(NamedTuple):
    """One word or phrase of a query."""

    phrase: str  # in plain words
    start: int
    end: int
    scores: Scores  # of the photos that it matches literally
    is_known: bool  # a photo without it in its tags is taken not to show it
    is_excluded: bool
    exact: tuple[str, str] | None  # what kind of thing it is and how that is said, unless it describes the picture
    dates: Dates | None


class Understanding(NamedTuple):
    terms: list[Term]  # without small words such as "in"
    description: str  # the query less its exact and its excluded terms; empty if only small words are left


def _words(text: str) -> Iterator[_Word]:
    quoted_until = 0
    for at, found in enumerate(_QUERY_WORD.finditer(text)):
        if found["quote"]:
            quoted_until = found.end() + len(re.split('["\u201d]', text[found.end() :])[0])
        is_excluded = bool(found["minus"]) or found.start() < quoted_until
        for word in phrase_of(found["word"]).split():
            yield _Word(word, found.start(), found.end(), at > 0 and found["word"][0].isupper(), is_excluded)


class Reader:
    """Reads queries against one index."""

    def __init__(
        self, index: Index, today: date, is_common: Callable[[str], bool], knows: Callable[[str], bool]
    ) -> None:
        """`is_common` says whether a word is an everyday one, and `knows` whether a phrase is a word that tags have."""
        self._index, self._today, self._is_common, self._knows = index, today, is_common, knows

    def _is_a_name(self, phrase: str) -> bool:
        """Whether several words name one thing."""
        hits, files = self._index.names.hits(phrase, in_part=False), self._index.contents.files
        if find_word(phrase) or any(hit.facet != "title" for hit in hits):
            return True
        is_a_file_name = any(letter.isdigit() for letter in phrase) and len(files.in_file(phrase))
        return bool(is_a_file_name or len(files.in_folder(phrase, in_part=False)))

    def _longest(self, words: Sequence[_Word]) -> tuple[int, Dates | None]:
        """Return how many of these words make the first term, and its dates if it is a date."""
        count = next(
            (at for at, word in enumerate(words) if at and word.is_excluded > words[0].is_excluded), len(words)
        )
        for size in range(min(count, max(MAX_PHRASE_WORDS, date_words.MAX_WORDS)), 0, -1):
            phrase = " ".join(word.text for word in words[:size])
            dates = dates_in(phrase, self._today)
            if dates or size == 1 or (size <= MAX_PHRASE_WORDS and self._is_a_name(phrase)):
                return size, dates
        raise AssertionError("a single word is a term")

    def _exact_hit(self, phrase: str, hit: Hit, *, is_everyday: bool, has_cue: bool) -> bool:
        """Whether a phrase surely means this name of something in the catalog."""
        name = phrase_of(hit.posting.name)
        if hit.facet in ("label", "title", "kind") or (hit.facet == "tag" and find_word(name)):
            return False
        if hit.facet == "person" and (hit.is_whole or name.startswith(f"{phrase} ")):
            return True
        if hit.facet == "device":
            return not is_everyday
        if hit.facet in ("person", "place", "region") and has_cue:
            return True
        return not is_everyday and (hit.is_whole or not self._is_common(phrase))

    def _term(self, words: Sequence[_Word], dates: Dates | None, before: _Word | None) -> Term:
        index, phrase, files = self._index, " ".join(word.text for word in words), self._index.contents.files
        follows_preposition = bool(before and before.text in _PREPOSITIONS)
        hits, scores = index.names.hits(phrase, in_part=True), np.zeros(index.contents.size, np.float32)
        is_everyday = phrase in _EVERYDAY or bool(find_word(phrase)) or (phrase.isdigit() and len(phrase) < 4)
        has_cue = words[0].is_capital or (
            follows_preposition and phrase not in ("home", *_COLOURS) and not find_word(phrase)
        )
        named = [hit for hit in hits if self._exact_hit(phrase, hit, is_everyday=is_everyday, has_cue=has_cue)]
        exact = (
            (
                _SAID.get(named[0].facet, named[0].facet),
                " or ".join(dict.fromkeys(hit.posting.name for hit in named[:3])),
            )
            if named
            else None
        )
        if dates:
            scores[index.on(dates)] = 1 if dates.is_certain else WEAK
            if dates.is_certain or (len(dates.months) == 1 and (words[0].is_capital or follows_preposition)):
                exact = exact or ("date", dates.said)
        if not (dates and dates.is_certain):
            in_folders, in_files = files.in_folder(phrase, in_part=True), files.in_file(phrase)
            scores[in_folders] = scores[in_files] = WEAK
            if not exact and not is_everyday and not dates and (len(in_folders) or len(in_files)):
                is_sure = len(words) > 1 or len(files.in_folder(phrase, in_part=False)) or not self._is_common(phrase)
                exact = ("folder" if len(in_folders) else "file", phrase) if is_sure else None
        if phrase in ("video", "videos", "clips") and any(len(hit.posting.keys) for hit in hits if hit.facet == "kind"):
            exact = "kind", "video"
        scores = tag_scores(hits, phrase, index.removed, np.maximum(scores, index.scores_of(hits)))
        is_known = self._knows(phrase) or any(hit.facet in ("tag", "label") and hit.is_whole for hit in hits)
        start = before.start if before and exact and follows_preposition else words[0].start
        return Term(phrase, start, words[-1].end, scores, is_known, words[0].is_excluded, exact, dates)

    def read(self, text: str) -> Understanding:
        """Split a query into the longest phrases that name something, and then single words."""
        words, terms, at = list(_words(text)), list[Term](), 0
        only_filler = all(word.text in _FILLER for word in words)
        while at < len(words):
            count, dates = self._longest(words[at:])
            if count > 1 or only_filler or words[at].text not in _FILLER:
                terms.append(self._term(words[at : at + count], dates, words[at - 1] if at else None))
            at += count
        for term in reversed([term for term in terms if term.exact or term.is_excluded]):
            text = f"{text[: term.start]} {text[term.end :]}"
        if any(term.exact for term in terms):  # "im", which is left of "Hund im Januar", describes nothing
            terms = [term for term in terms if term.exact or term.phrase not in _PREPOSITIONS]
        describes = not only_filler and any(not term.exact and not term.is_excluded for term in terms)
        return Understanding(terms, " ".join(text.split()).strip(' ,;"\u201d') if describes else "")
