"""Which XMP and Google Takeout files in a folder belong to which photo."""

import re
from collections.abc import Iterable

# Takeout cuts the name of a JSON file to this length, before any "(1)" and the ".json".
_TAKEOUT_NAME_CHARS = 46
_TAKEOUT_ENDING = ".supplemental-metadata"
_COPY_NUMBER = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)
_EDITED = re.compile(r"-(edited|bearbeitet|modifié|editado|modificato|bewerkt)$")


def _split_copy_number(stem: str) -> tuple[str, str]:
    found = _COPY_NUMBER.fullmatch(stem)
    assert found
    return found[1], found[2] or ""


class Sidecars:
    """The sidecars' names in one folder. Letter case is ignored, since memory cards and editors change it."""

    def __init__(self, names: Iterable[str]) -> None:
        self._xmp: dict[str, str] = {}
        self._json: dict[tuple[str, str], str] = {}
        for name in names:
            stem, _, suffix = name.lower().rpartition(".")
            if suffix == "xmp":
                self._xmp[stem] = name
            elif suffix == "json":
                stem, number = _split_copy_number(stem)
                owner, dot, ending = stem.rpartition(".")
                self._json[owner if dot and _TAKEOUT_ENDING.startswith(dot + ending) else stem, number] = name

    def xmp_of(self, photo: str) -> list[str]:
        """List a photo's XMP sidecars: `a.jpg.xmp`, then `a.xmp`."""
        name = photo.lower()
        return [self._xmp[stem] for stem in dict.fromkeys([name, name.rsplit(".", 1)[0]]) if stem in self._xmp]

    def takeout_of(self, photo: str) -> str | None:
        if not self._json:
            return None
        stem, _, suffix = photo.lower().rpartition(".")
        # The JSON of `a(1).jpg` is `a.jpg(1).json`, and `a-edited.jpg` shares the one of `a.jpg`.
        original, number = _split_copy_number(stem)
        unedited = _EDITED.sub("", original)
        keys = [(f"{stem}.{suffix}", ""), (f"{original}.{suffix}", number), (f"{unedited}.{suffix}", number)]
        keys += [(name[:_TAKEOUT_NAME_CHARS], copy) for name, copy in keys] + [(original, number)]
        return next((self._json[key] for key in keys if key in self._json), None)
