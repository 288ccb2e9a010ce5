"""Which XMP, THM and Google Takeout files in a folder belong to which photo."""

import re
import unicodedata
from collections.abc import Iterable

from edge.media.formats import PHOTO_SUFFIXES, RAW_SUFFIXES, STILL_SUFFIXES, VIDEO_SUFFIXES

SIDECAR_SUFFIXES = (".xmp", ".json", ".thm")

# Takeout cuts the name of a JSON file to this length, before any "(1)" and the ".json".
_TAKEOUT_NAME_CHARS = 46
_TAKEOUT_ENDING = ".supplemental-metadata"
_COPY_NUMBER = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)
_LAST_WORDS = re.compile(r"(.+)-([^-\d]*)", re.DOTALL)
_EDITED = (
    *("edited", "bearbeitet", "modifié", "editado", "editada", "ha editado", "editat", "modificato", "bewerkt"),
    *("edytowane", "upraveno", "upravené", "redigerad", "redigeret", "redigert", "muokattu", "szerkesztve"),
    *(
        "düzenlendi",
        "изменено",
        "отредактировано",
        "змінено",
        "編集済み",
        "已修改",
        "已编辑",
        "已編輯",
        "수정됨",
        "편집됨",
    ),
)


def _folded(name: str) -> str:
    """Fold letter case, which memory cards and editors change, and accents, which macOS decomposes."""
    return unicodedata.normalize("NFC", name).lower()


def _split_copy_number(stem: str) -> tuple[str, str]:
    found = _COPY_NUMBER.fullmatch(stem)
    assert found
    return found[1], found[2] or ""


class Sidecars:
    """The sidecars' names in one folder."""

    def __init__(self, names: Iterable[str], others: Iterable[str] = ()) -> None:
        """Index the sidecars among `names`. `others` are the folder's other files."""
        self._xmp: dict[str, str] = {}
        self._thm: dict[str, str] = {}
        self._json: dict[tuple[str, str], str] = {}  # by the photo's name and copy number
        self._json_by_stem: dict[tuple[str, str], str] = {}
        for name in sorted(names):
            stem, _, suffix = _folded(name).rpartition(".")
            if suffix == "xmp":
                self._xmp[stem] = name
            elif suffix == "thm":
                self._thm[stem] = name
            elif suffix == "json":
                stem, number = _split_copy_number(stem)
                owner, dot, ending = stem.rpartition(".")
                owner = owner if dot and _TAKEOUT_ENDING.startswith(dot + ending) else stem
                self._json[owner, number] = self._json_by_stem[owner.rsplit(".", 1)[0], number] = name
        self._others = set(map(_folded, others)) if self._xmp else set()

    @property
    def has_json(self) -> bool:
        return bool(self._json)

    def xmp_of(self, photo: str) -> list[str]:
        """List a photo's XMP sidecars: `a.jpg.xmp`, then `a.xmp`."""
        name = _folded(photo)
        return [self._xmp[stem] for stem in dict.fromkeys([name, name.rsplit(".", 1)[0]]) if stem in self._xmp]

    def borrowed_xmp(self, photo: str) -> str | None:
        """Return a photo's `a.xmp` if another file has the better claim: a RAW file before a still before a clip."""
        stem, dot, ending = _folded(photo).rpartition(".")
        if stem not in self._xmp or dot + ending in RAW_SUFFIXES:
            return None
        rivals = RAW_SUFFIXES | STILL_SUFFIXES if dot + ending in VIDEO_SUFFIXES else RAW_SUFFIXES
        return self._xmp[stem] if any(stem + suffix in self._others for suffix in rivals) else None

    def thm_of(self, photo: str) -> str | None:
        stem, dot, ending = _folded(photo).rpartition(".") if self._thm else ("", "", "")
        return self._thm.get(stem) if dot + ending in VIDEO_SUFFIXES else None

    def takeout_of(self, photo: str) -> str | None:
        """Find the JSON of a photo, or of the photo that it is an edited copy of."""
        stem, dot, ending = _folded(photo).rpartition(".")
        if not self._json or dot + ending not in PHOTO_SUFFIXES:
            return self._json.get((_folded(photo), ""))
        # The JSON of `a(1).jpg` is `a.jpg(1).json`.
        original, number = _split_copy_number(stem)
        keys = [(f"{stem}.{ending}", ""), (f"{original}.{ending}", number)]
        keys += [(name[:_TAKEOUT_NAME_CHARS], copy) for name, copy in keys] + [(original, number)]
        own = next((self._json[key] for key in keys if key in self._json), None)
        return own or self._of_unedited(original, number, ending, is_known_word=True)

    def borrowed_takeout(self, photo: str) -> str | None:
        """Find the JSON of a photo that this one probably goes with: a Live Photo's still, or an original."""
        stem, _, ending = _folded(photo).rpartition(".")
        original, number = _split_copy_number(stem)
        same_stem = self._json_by_stem.get((original, number))
        return same_stem or self._of_unedited(original, number, ending, is_known_word=False)

    def _of_unedited(self, stem: str, number: str, ending: str, *, is_known_word: bool) -> str | None:
        """Find the JSON of `a.jpg` or `a.heic` for `a-edited.jpg`. The word is in the account's language."""
        found = _LAST_WORDS.fullmatch(stem)
        if not found:
            return None
        may_be_cut = len(stem) >= _TAKEOUT_NAME_CHARS
        if is_known_word and not any(
            word == found[2] or (may_be_cut and word.startswith(found[2])) for word in _EDITED
        ):
            return None
        original, inner_number = _split_copy_number(found[1])
        for copy in dict.fromkeys([inner_number or number, inner_number]):
            for name in (f"{original}.{ending}", f"{original}.{ending}"[:_TAKEOUT_NAME_CHARS]):
                if (name, copy) in self._json:
                    return self._json[name, copy]
            if (original, copy) in self._json_by_stem:
                return self._json_by_stem[original, copy]
        return None
