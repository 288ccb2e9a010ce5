"""Telling our keywords in an XMP packet from everyone else's.

Ours are the paths under the root `edgetag`. In the flat list our "dog" looks just like the photographer's, so
`edgetag:Added` names the flat keywords that we put there. `edgetag:Written` names all the paths that we last wrote:
one of those that is now lacking may have been deleted by a person.

Or it may not: darktable, Lightroom and Immich rewrite some of the lists from their own databases, which hold only what
the sidecar said when they last read it. `edgetag:Later` names the paths that we added after our first ones.

`edgetag:Typed` names the paths that a person typed. A catalog that lacks those cannot work them out again.
"""

from edge.media.xmp import Properties
from edge.util.text import tag_key

ROOT = "edgetag"
EVENTS = "Events"

FLAT = "dc:subject"
# Each list of paths, with its separator.
LIGHTROOM, DIGIKAM = "lr:hierarchicalSubject", "digiKam:TagsList"
HIERARCHIES = {LIGHTROOM: "|", DIGIKAM: "/"}
ADDED = "edgetag:Added"
WRITTEN = "edgetag:Written"
LATER = "edgetag:Later"
TYPED = "edgetag:Typed"

KeywordPath = tuple[str, ...]


def as_keyword(text: str) -> str:
    """Make text safe as one level of a keyword path.

    A separator would turn one tag into two levels, so it gives way to a letter that looks the same.
    """
    kept = "".join(letter for letter in text if letter not in "\ufffe\uffff")  # XML has no way to hold these
    return kept.replace("|", "\N{DIVIDES}").replace("/", "\N{DIVISION SLASH}")


def from_keyword(keyword: str) -> str:
    return keyword.replace("\N{DIVIDES}", "|").replace("\N{DIVISION SLASH}", "/")


def paths_in(properties: Properties, name: str) -> list[KeywordPath]:
    return [tuple(path.split(HIERARCHIES[name])) for path in properties.get(name, [])]


def is_ours(path: KeywordPath) -> bool:
    return path[0] == ROOT


def written_paths(properties: Properties) -> list[KeywordPath]:
    return [tuple(path.split("|")) for path in properties.get(WRITTEN, [])]


def _before_comma(path: KeywordPath) -> KeywordPath:
    """Return what darktable keeps of a path."""
    return *path[:-1], path[-1].partition(",")[0].strip()


def their_paths(properties: Properties) -> list[KeywordPath]:
    return [path for name in HIERARCHIES for path in paths_in(properties, name) if not is_ours(path)]


def _copied_levels(properties: Properties) -> set[str]:
    """Return the flat keywords that darktable makes of each level of our paths, also of dropped ones."""
    if ROOT not in properties.get(FLAT, []):
        return set()
    written = set(written_paths(properties))
    ours = [path for name in HIERARCHIES for path in paths_in(properties, name) if is_ours(path)]
    upper = {level for path in (*ours, *written) for level in path[:-1]}
    cut = {_before_comma(path)[-1] for path in written if "," in path[-1]}
    return upper | cut | {path[-1] for path in ours if path not in written}


def our_flat_keywords(properties: Properties) -> set[str]:
    """Return the flat keywords that we put there.

    One of ours that a person has since filed under a path of their own is theirs now.
    """
    their_levels = {level for path in their_paths(properties) for level in path}
    return {*properties.get(ADDED, []), *_copied_levels(properties)} - their_levels


def their_keywords(properties: Properties) -> list[str]:
    ours = our_flat_keywords(properties)
    flat = [keyword for keyword in properties.get(FLAT, []) if keyword not in ours]
    # digiKam's separator can be part of a keyword, as in "AC/DC", so a path that ends in a flat one adds nothing.
    slashed = {keyword for keyword in flat if "/" in keyword}
    depths = {keyword.count("/") + 1 for keyword in slashed}

    def ends_in_a_flat_one(path: KeywordPath) -> bool:
        levels = "/".join(path).split("/")
        return any("/".join(levels[-depth:]) in slashed for depth in depths)

    return flat + [path[-1] for path in their_paths(properties) if not ends_in_a_flat_one(path)]


def deleted_paths(properties: Properties) -> list[KeywordPath]:
    """Return the paths of ours that a person has deleted, from any list.

    One that a program never knew of does not count.
    """
    flat = {tag_key(keyword) for keyword in properties.get(FLAT, [])}
    lightroom, digikam = (
        {path for path in paths_in(properties, name) if is_ours(path)} for name in (LIGHTROOM, DIGIKAM)
    )
    ours, later = our_flat_keywords(properties), set(properties.get(LATER, []))

    def was_known(path: KeywordPath, kept: set[KeywordPath]) -> bool:
        """Whether the program that kept these paths had read this one too.

        A program that has kept any of our paths has read the sidecar, and so knows all of the first ones.
        """
        return bool(kept) and "|".join(path) not in later

    def is_deleted(path: KeywordPath) -> bool:
        if path not in lightroom and _before_comma(path) in lightroom:
            return False
        in_flat = tag_key(path[-1]) in flat
        if path in lightroom:
            # Immich rewrites only digiKam's list, and some programs drop that one whole.
            return not in_flat or (path not in digikam and was_known(path, digikam))
        if in_flat and (path[-1] in ours or path not in digikam):
            # Their own keyword of that name says nothing, but ours is there only if the lists were not rewritten.
            return LIGHTROOM in properties or (path not in digikam and was_known(path, digikam))
        # darktable and Lightroom rewrite both of their lists, and leave digiKam's.
        return path not in digikam or was_known(path, lightroom)

    return list(filter(is_deleted, written_paths(properties)))


def typed_paths(properties: Properties) -> list[KeywordPath]:
    """Return the paths of ours that a person typed, and has not deleted since."""
    typed = [tuple(path.split("|")) for path in properties.get(TYPED, [])]
    deleted = set(deleted_paths(properties)) if typed else set()
    return [path for path in typed if path not in deleted]
