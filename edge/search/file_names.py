"""Finding photos by the names of their files, and of the folders that those are in."""

import os
import re
import string
import unicodedata
from collections import defaultdict
from copy import copy

import numpy as np
from numpy.typing import NDArray

from edge.search.words import NON_ASCII_PUNCTUATION, phrase_of
from edge.util.text import without_accents

Ints = NDArray[np.int64]

FOLDER_LEVELS = 3  # above a file. Further up, names are the machine's and not the owner's
_BETWEEN_WORDS = (string.punctuation + string.whitespace).encode()
_TO_SPACES = bytes.maketrans(_BETWEEN_WORDS, b" " * len(_BETWEEN_WORDS))
# Thai, Lao, Japanese and Chinese; and Korean, which joins its compounds and particles.
_SCRIPT_WITHOUT_SPACES = re.compile("([\u0e00-\u0eff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+)")
# Paths in a row that have one folder, which is the group.
_IN_ONE_FOLDER = re.compile(rb"((?:[^\0]*/)?)[^/\0]*+\0(?:\1[^/\0]*+\0)*+")


def _split_by_script(text: str) -> str:
    """Put spaces around each run of a script that has none, so that "USJ" is a word of "大阪USJ旅行"."""
    if text.isascii():
        return text
    # Taking off accents has taken Korean syllables apart too.
    composed = unicodedata.normalize("NFC", re.sub(f"[{NON_ASCII_PUNCTUATION}]", " ", text))
    return " ".join(_SCRIPT_WITHOUT_SPACES.split(composed))


def _words_of(phrase: str) -> str:
    """Return a phrase as the names are indexed: split by script, with one space between each two words."""
    return " ".join(_split_by_script(phrase).split())


def _in_words(names: bytes) -> bytes:
    """Turn file names, each ended by a zero byte, into lines of plain words with a space on both sides of each."""
    text = _split_by_script(without_accents(os.fsdecode(names).casefold())).encode(errors="replace")
    spaced = b" " + text.translate(_TO_SPACES).replace(b"\0", b" \n ")
    return re.sub(b"  +", b" ", spaced)[:-1]


class FileNames:
    """The names of all files as one text, which is quicker to make than a list for each word."""

    def __init__(self) -> None:
        self._photos, self._folders, self._line_ends = np.zeros((3, 0), np.int64)  # by file
        self._text = b""
        self._folder_numbers: dict[bytes, int] = {}
        self._by_name: dict[str, set[int]] = defaultdict(set)  # the folders in or below one of that name
        self._by_word: dict[str, set[int]] = defaultdict(set)
        self._last_names: set[str] = set()

    def _add_folder(self, folder: bytes) -> None:
        number = self._folder_numbers[folder] = len(self._folder_numbers)
        names = [phrase_of(name) for name in os.fsdecode(folder).split("/")[-FOLDER_LEVELS:]]
        words = [{*name.split(), *_split_by_script(name).split()} for name in names]
        self._last_names.update(names[-1:], words[-1])
        for name, its_words in zip(names, words, strict=True):
            self._by_name[name].add(number)
            self._by_name[" ".join(word for word in name.split() if not word[0].isdigit())].add(number)
            for word in its_words:
                self._by_word[word].add(number)

    def copy(self) -> "FileNames":
        """Return one that can be changed while this one is read."""
        twin = copy(self)
        twin._photos, twin._folder_numbers = self._photos.copy(), self._folder_numbers.copy()
        twin._last_names = self._last_names.copy()
        twin._by_name, twin._by_word = (
            defaultdict(set, {name: set(folders) for name, folders in each.items()})
            for each in (self._by_name, self._by_word)
        )
        return twin

    def replace(self, changed: Ints, photos: Ints, paths: bytes) -> None:
        """Drop the files of the changed photos, and add these. A zero byte ends each path."""
        self._photos[np.isin(self._photos, changed, kind="table")] = 0  # no photo has that key
        names, numbers = [], []
        for run in _IN_ONE_FOLDER.finditer(paths):
            if (folder := run[1].removesuffix(b"/")) not in self._folder_numbers:
                self._add_folder(folder)
            names.append(run[0].removeprefix(run[1]).replace(b"\0" + run[1], b"\0"))
            numbers.append(self._folder_numbers[folder])
        text = _in_words(b"".join(names))
        line_ends = len(self._text) + np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
        folders = np.repeat(np.array(numbers, np.int64), [each.count(b"\0") for each in names])
        self._photos, self._folders = np.append(self._photos, photos), np.append(self._folders, folders)
        self._text, self._line_ends = self._text + text, np.append(self._line_ends, line_ends)

    def in_folder(self, phrase: str, *, in_part: bool) -> Ints:
        """Return the photos below a folder with this name, or with `in_part` one that has this word in its name."""
        numbers = self._by_name.get(phrase, set()) | (self._by_word.get(phrase, set()) if in_part else set())
        return self._in_folders(numbers if phrase else set(), is_last_name=phrase in self._last_names)

    def _in_folders(self, numbers: set[int], *, is_last_name: bool) -> Ints:
        """Return the photos in these folders. `is_last_name` is whether the name sought ends some folder's path."""
        if not numbers:
            return np.zeros(0, np.int64)
        is_there = self._photos > 0
        is_inside = np.isin(self._folders, list(numbers), kind="table") & is_there
        # A folder high above every photo, such as the owner's home, tells nothing.
        tells_nothing = not is_last_name and is_inside.sum() == is_there.sum()
        return self._photos[is_inside & (not tells_nothing)]

    def in_file(self, phrase: str) -> Ints:
        """Return the photos that have a file with these words in its name."""
        return self._with_text(f" {_words_of(phrase.replace('-', ' '))} ")

    def inside_names(self, phrase: str) -> Ints:
        """Return the photos with this phrase anywhere in a file's or a folder's name, if its script has no spaces."""
        part = _words_of(phrase)
        if len(part) < 2 or not _SCRIPT_WITHOUT_SPACES.search(part):  # one character is part of too many other words
            return np.zeros(0, np.int64)
        # A number or a Latin word at either end must be whole: "1月" is not in "11月".
        before, after = ("" if _SCRIPT_WITHOUT_SPACES.match(end) else " " for end in (part[0], part[-1]))
        part = f"{before}{part}{after}"
        names = [name for name in self._by_name if phrase in name and part in f" {_words_of(name)} "]
        numbers = {number for name in names for number in self._by_name[name]}
        in_folders = self._in_folders(numbers, is_last_name=not self._last_names.isdisjoint(names))
        return np.append(in_folders, self._with_text(part))

    def _with_text(self, text: str) -> Ints:
        """Return the photos that have a file with this text anywhere in its name."""
        wanted = re.escape(text.encode(errors="replace"))
        starts = np.array([found.start() for found in re.finditer(wanted, self._text)], np.int64)
        photos = self._photos[np.searchsorted(self._line_ends, starts)]
        return photos[photos > 0]
