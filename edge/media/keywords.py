"""Telling our keywords in an XMP packet from everyone else's.

Ours are the paths under the root `edgetag`. In the flat list our "dog" looks just like the photographer's, so
`edgetag:Added` names the flat keywords that we put there. `edgetag:Written` names all the paths that we last wrote:
one of those that is now lacking was deleted by a person.
"""

from edge.media.xmp import Properties
from edge.text import tag_key

ROOT = "edgetag"
EVENTS = "Events"

FLAT = "dc:subject"
# Each list of paths, with its separator.
HIERARCHIES = {"lr:hierarchicalSubject": "|", "digiKam:TagsList": "/"}
ADDED = "edgetag:Added"
WRITTEN = "edgetag:Written"

KeywordPath = tuple[str, ...]


def as_keyword(text: str) -> str:
    """A separator would turn one tag into two levels, so it gives way to a letter that looks the same."""
    kept = "".join(letter for letter in text if letter not in "\ufffe\uffff")  # XML has no way to hold these
    return kept.replace("|", "\N{DIVIDES}").replace("/", "\N{DIVISION SLASH}")


def paths_in(properties: Properties, name: str) -> list[KeywordPath]:
    return [tuple(path.split(HIERARCHIES[name])) for path in properties.get(name, [])]


def is_ours(path: KeywordPath) -> bool:
    return path[0] == ROOT


def written_paths(properties: Properties) -> list[KeywordPath]:
    return [tuple(path.split("|")) for path in properties.get(WRITTEN, [])]


def our_flat_keywords(properties: Properties) -> set[str]:
    """One of ours that a person has since filed under a path of their own is theirs now."""
    their_parts = {
        part for name in HIERARCHIES for path in paths_in(properties, name) if not is_ours(path) for part in path
    }
    return set(properties.get(ADDED, [])) - their_parts


def their_keywords(properties: Properties) -> list[str]:
    # darktable copies a path's upper levels into the flat list.
    ours = our_flat_keywords(properties) | ({ROOT} if WRITTEN in properties else set())
    flat = [keyword for keyword in properties.get(FLAT, []) if keyword not in ours]
    # digiKam's separator can be part of a keyword, as in "AC/DC", so a path that ends in a flat one adds nothing.
    slashed = tuple(keyword for keyword in flat if "/" in keyword)
    paths = [path for name in HIERARCHIES for path in paths_in(properties, name) if not is_ours(path)]
    return flat + [path[-1] for path in paths if not "/".join(path).endswith(slashed)]


def deleted_paths(properties: Properties) -> list[KeywordPath]:
    """Programs differ in which lists they keep up, so going from any one counts. Some drop a list of paths whole."""
    flat = {tag_key(keyword) for keyword in properties.get(FLAT, [])}
    kept = [set(paths_in(properties, name)) for name in HIERARCHIES if name in properties]
    return [
        path
        for path in written_paths(properties)
        if tag_key(path[-1]) not in flat or any(path not in paths for paths in kept)
    ]
