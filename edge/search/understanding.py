"""Understanding a query: what in it is exact, what is to be left out, and what describes the picture."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple, Protocol

import numpy as np

from edge.media.formats import PHOTO_SUFFIXES
from edge.search import dates as date_words
from edge.search.contents import Scores
from edge.search.dates import Dates, dates_in
from edge.search.index import WEAK, Hit, Index, tag_scores
from edge.search.small_words import ARTICLES, ASKING, COLOURS, EVERYDAY, FILLER, PREPOSITIONS, VAGUE
from edge.search.words import WORD, phrase_of
from edge.vision.vocabulary import find_word, small_model_words

MAX_PHRASE_WORDS = 5
MAX_NAMES_SAID = 3
_QUERY_WORD = re.compile(
    rf"(?P<minus>(?<!\S)[-\u2212\u2013](?P<quote>[\"\u201c])?)?(?P<word>{WORD.pattern})(?:['\u2019]s\b)?"
)
_SAID = {"typed title": "title", "region": "place"}


Exact = tuple[str, str]  # what kind of thing a term is, and how that is said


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
    exact: Exact | None  # or else it describes the picture
    dates: Dates | None
    is_own_name: bool = False  # a person's tag or title that also describes the picture, such as "white cliffs"


class Understanding(NamedTuple):
    terms: list[Term]  # without small words such as "in"
    description: str  # the query less its exact and its excluded terms; empty if nothing to picture is left


class WordSense(Protocol):
    """What the large model can tell about words."""

    def is_common(self, word: str) -> bool: ...

    def describes(self, text: str, photos: Scores) -> bool:
        """Whether a text fits the pictures of these photos."""


def _words(text: str) -> Iterator[_Word]:
    quoted_until = 0
    for at, found in enumerate(_QUERY_WORD.finditer(text)):
        if found["quote"]:
            quoted_until = found.end() + len(re.split('["\u201d]', text[found.end() :])[0])
        is_excluded = bool(found["minus"]) or found.start() < quoted_until
        for word in phrase_of(found["word"]).split():
            yield _Word(word, found.start(), found.end(), at > 0 and found["word"][0].isupper(), is_excluded)


def _is_everyday(phrase: str) -> bool:
    return phrase in EVERYDAY or bool(find_word(phrase)) or (phrase.isdigit() and len(phrase) < 4)


def _trimmed(text: str) -> str:
    """Take "show me photos of" off the start of a description, and any small words off its end."""
    words = list(_words(text))
    telling = [at for at, word in enumerate(words) if word.text not in FILLER]
    if not telling:
        return ""
    asks = any(word.text in ASKING for word in words[: telling[0]])
    end = len(text) if telling[-1] == len(words) - 1 else words[telling[-1]].end
    return " ".join(text[words[telling[0]].start if asks else 0 : end].split()).strip(' ,;"\u201d')


def _file_name_length(text: str, words: Sequence[_Word]) -> int:
    """Return how many of these words spell the name of a photo's file, such as IMG_1.jpg, or else 0."""
    name = re.match(r"[^\s/,]+(\.\w+)", text[words[0].start :])
    if not name or name[1].lower() not in PHOTO_SUFFIXES:
        return 0
    return sum(word.end <= words[0].start + name.end() for word in words)


class Reader:
    """Reads queries against one index."""

    def __init__(self, index: Index, today: date, sense: WordSense | None) -> None:
        self._index, self._today, self._sense = index, today, sense

    def _is_common(self, word: str) -> bool:
        return self._sense is not None and self._sense.is_common(word)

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

    def _surely_means(self, phrase: str, hit: Hit, *, has_cue: bool) -> bool:
        """Whether a phrase surely means this name of something in the catalog."""
        name = phrase_of(hit.posting.name)
        if hit.facet in ("label", "title", "kind") or not len(hit.posting.keys):
            return False
        if hit.facet == "person" and (hit.is_whole or name.startswith(f"{phrase} ")):
            return True
        if hit.facet in ("person", "place", "region") and has_cue:
            return True
        if _is_everyday(phrase) or (hit.facet == "tag" and find_word(name)):
            return False
        return hit.is_whole or not self._is_common(phrase)

    def _exact_name(self, phrase: str, hits: Sequence[Hit], *, has_cue: bool) -> Exact | None:
        if phrase in ("video", "videos", "clips") and any(len(hit.posting.keys) for hit in hits if hit.facet == "kind"):
            return "kind", "video"
        named = [hit for hit in hits if self._surely_means(phrase, hit, has_cue=has_cue)][:MAX_NAMES_SAID]
        names = " or ".join(dict.fromkeys(hit.posting.name for hit in named))
        return (_SAID.get(named[0].facet, named[0].facet), names) if named else None

    def _match_files(self, phrase: str, scores: Scores, *, has_cue: bool) -> Exact | None:
        """Score the photos whose file or folder has this phrase in its name, and say if it surely means that."""
        files = self._index.contents.files
        in_folders, in_files = files.in_folder(phrase, in_part=True), files.in_file(phrase)
        scores[in_folders] = scores[in_files] = scores[files.inside_names(phrase)] = WEAK
        if _is_everyday(phrase) or not len(in_folders) + len(in_files):
            return None
        is_sure = has_cue or " " in phrase or len(files.in_folder(phrase, in_part=False)) or not self._is_common(phrase)
        return ("folder" if len(in_folders) else "file", phrase) if is_sure else None

    def _term(self, words: Sequence[_Word], dates: Dates | None, before: _Word | None) -> Term:
        index, phrase, is_capital = self._index, " ".join(word.text for word in words), words[0].is_capital
        follows_preposition = bool(before and before.text in PREPOSITIONS)
        hits, scores = index.names.hits(phrase, in_part=True), np.zeros(index.contents.size, np.float32)
        word = find_word(phrase)
        is_where = follows_preposition and not word and phrase not in ("home", *COLOURS)
        exact = self._exact_name(phrase, hits, has_cue=is_capital or is_where)
        if not (dates and dates.is_certain):
            in_path = self._match_files(phrase, scores, has_cue=is_capital and follows_preposition)
            exact = exact or (None if dates else in_path)
        if exact and exact[0] in ("folder", "file", "place") and before and before.text in ARTICLES and not is_capital:
            exact = None
        if dates:
            scores[index.on(dates)] = 1 if dates.is_certain else WEAK
            if dates.is_certain or (len(dates.months) == 1 and (is_capital or follows_preposition)):
                exact = exact or ("date", dates.said)
        scores = tag_scores(hits, phrase, index.removed, np.maximum(scores, index.scores_of(hits)))
        is_own_name = bool(
            exact and exact[0] in ("tag", "title") and self._sense and self._sense.describes(phrase, scores)
        )
        exact = None if is_own_name else exact
        is_known = bool(word and word.name in small_model_words())
        is_known |= any(hit.facet in ("tag", "label") and hit.is_whole for hit in hits)
        start = before.start if before and exact and follows_preposition else words[0].start
        return Term(phrase, start, words[-1].end, scores, is_known, words[0].is_excluded, exact, dates, is_own_name)

    def read(self, text: str) -> Understanding:
        """Split a query into the longest phrases that name something, and then single words."""
        words, terms, at = list(_words(text)), list[Term](), 0
        only_filler = all(word.text in FILLER for word in words)
        while at < len(words):
            name_count = _file_name_length(text, words[at:])
            count, dates = (name_count, None) if name_count else self._longest(words[at:])
            if count > 1 or only_filler or words[at].text not in FILLER:
                term = self._term(words[at : at + count], dates, words[at - 1] if at else None)
                terms.append(term._replace(exact=("file", term.phrase)) if name_count else term)
            at += count
        for term in reversed([term for term in terms if term.exact or term.is_excluded]):
            text = f"{text[: term.start]} {text[term.end :]}"
        describes = any(not term.exact and not term.is_excluded and term.phrase not in VAGUE for term in terms)
        return Understanding(terms, _trimmed(text) if describes else "")
