"""The everyday words that tags are drawn from, with their parents and synonyms."""

import tomllib
from dataclasses import dataclass
from functools import cache

from edge.util.text import tag_key
from edge.vision.manifest import SHIPPED

VOCABULARY = SHIPPED / "vocabulary.toml"


@dataclass(frozen=True)
class Word:
    name: str
    ancestors: tuple[str, ...]
    synonyms: tuple[str, ...]
    imagenet_classes: tuple[int, ...]


def _classes(ranges: str) -> tuple[int, ...]:
    spans = [[int(end) for end in span.split("-")] for span in ranges.split()]
    return tuple(number for span in spans for number in range(span[0], span[-1] + 1))


@cache
def words() -> dict[str, Word]:
    entries = tomllib.loads(VOCABULARY.read_text(encoding="utf-8"))

    def ancestors(name: str) -> tuple[str, ...]:
        return tuple(above for parent in entries[name].get("parents", ()) for above in (parent, *ancestors(parent)))

    return {
        name: Word(name, ancestors(name), tuple(entry.get("synonyms", ())), _classes(entry.get("imagenet", "")))
        for name, entry in entries.items()
    }


@cache
def _word_of_spelling() -> dict[str, Word]:
    return {spelling: word for word in words().values() for spelling in (word.name, *word.synonyms)}


def find_word(text: str) -> Word | None:
    """Return the word that `text` spells, as its name, a synonym or a regular plural of either."""
    key = tag_key(text)
    known = _word_of_spelling()
    return known.get(key) or known.get(key.removesuffix("s")) or known.get(key.removesuffix("es"))


def spellings_under(text: str) -> set[str]:
    """Return every tag that a search for `text` should find: itself, its synonyms, and those of the words below it."""
    wanted = find_word(text)
    below = [word for word in words().values() if wanted and wanted.name in (word.name, *word.ancestors)]
    return {tag_key(text)} | {spelling for word in below for spelling in (word.name, *word.synonyms)}
