"""Merging our keywords into an XMP sidecar, and taking them out again. Everything else in it is left as it is."""

import copy
import hashlib
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from lxml import etree

from edge.errors import UnreadableError
from edge.media import carried, regions, xmp
from edge.media.blocks import Embedded
from edge.media.claims import exif_claims, iptc_claims
from edge.media.garbled import without_garbled
from edge.media.keywords import (
    ADDED,
    EVENTS,
    FLAT,
    HIERARCHIES,
    LATER,
    ROOT,
    TYPED,
    WRITTEN,
    KeywordPath,
    as_keyword,
    deleted_paths,
    is_ours,
    our_flat_keywords,
    paths_in,
    written_paths,
)
from edge.media.regions import REGIONS, WRITTEN_FACES, Faces
from edge.media.xmp import KEYWORD_LISTS, Element, append, detach, qualified
from edge.util.text import clean_text, tag_key

MAX_SIDECAR_BYTES = 20_000_000

# What we made where there was nothing: the file, or a list. Each comes with a digest of what it held apart from our
# keywords, so that it is deleted again only if nobody has added to it.
_CREATED = "edgetag:Created"
_FILE = "file"
_NO_EVENT = "edgetag:NoEvent"  # a person deleted the event's keyword
_BOOKKEEPING = (ADDED, WRITTEN, LATER, TYPED, _CREATED, _NO_EVENT)


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_SIDECAR_BYTES:
        raise UnreadableError(f"refused: a sidecar larger than {MAX_SIDECAR_BYTES // 1_000_000} MB")


def read_sidecar(path: Path) -> bytes:
    _check_size(path.stat().st_size)
    return path.read_bytes()


def mentions_us(content: bytes) -> bool:
    """Whether we may have written to a sidecar, judged quickly and without parsing. It holds for UTF-16 too."""
    return b"edgetag" in content.replace(b"\0", b"")


def may_name_people(content: bytes) -> bool:
    """Whether a sidecar may have face regions, judged quickly and without parsing."""
    return b"Region" in content.replace(b"\0", b"")


class Sidecar:
    """One XMP sidecar, parsed, into which our keywords can be merged."""

    def __init__(self, content: bytes | None) -> None:
        """Parse a sidecar or, given `None`, start a new one."""
        self._is_new = content is None
        self._root = xmp.new_document()[0] if content is None else xmp.parse_xmp(content)
        if self._root.getroottree().docinfo.doctype:
            raise UnreadableError("it has a DOCTYPE, which XMP does not allow")
        if next(self._root.iter(qualified("rdf:RDF")), None) is None:
            raise UnreadableError("it is XML, but not XMP")
        self._as_read = self._bytes()

    def _bytes(self) -> bytes:
        # Always UTF-8, which is the only encoding that all the programs read.
        return etree.tostring(self._root.getroottree(), encoding="utf-8") + b"\n"

    def _values(self, name: str) -> list[str]:
        return xmp.properties_of(self._root).get(name, [])

    def _elements(self, name: str) -> list[Element]:
        return [element for each in xmp.descriptions(self._root) for element in each.iterchildren(qualified(name))]

    def _description(self) -> Element:
        for description in xmp.descriptions(self._root):
            return description
        rdf = next(self._root.iter(qualified("rdf:RDF")))
        return etree.SubElement(rdf, qualified("rdf:Description"), {qualified("rdf:about"): ""})

    def _array(self, name: str) -> Element:
        """Return a property's array, making it if need be.

        A keyword written as plain text or as an attribute becomes the array's first item.
        """
        element = next(iter(self._elements(name)), None)
        if element is None:
            element = append(self._description(), name)
            attributes = (each.attrib.pop(qualified(name), "") for each in xmp.descriptions(self._root))
            element.text = "".join(attributes)
        for array in element.iterchildren(etree.Element):
            return array
        lone, element.text = (element.text or "").strip(), None
        array = append(element, "rdf:Seq" if name == "digiKam:TagsList" else "rdf:Bag")
        if lone:
            append(array, "rdf:li").text = lone
        return array

    def _change(self, name: str, add: Sequence[str], remove: Collection[str] = ()) -> None:
        for element in self._elements(name):
            for item in xmp.items_of(element):
                if (item.text or "").strip() in remove:
                    detach(item)
        present = set(self._values(name))
        if lacking := [value for value in dict.fromkeys(add) if value not in present]:
            array = self._array(name)
            for value in lacking:
                append(array, "rdf:li").text = value

    def _set(self, name: str, values: Sequence[str]) -> None:
        self._change(name, values, set(self._values(name)) - set(values))
        if not values:
            self._drop(name)

    def _drop(self, name: str) -> None:
        for element in self._elements(name):
            detach(element)

    def _set_keywords(self, paths: Sequence[KeywordPath]) -> None:
        properties = xmp.properties_of(self._root)
        ours, leaves = our_flat_keywords(properties), [path[-1] for path in paths]
        theirs = {tag_key(keyword) for keyword in properties.get(FLAT, []) if keyword not in ours}
        added = [leaf for leaf in leaves if tag_key(leaf) not in theirs]
        # The upper levels stay where darktable has copied them in, or it would see a change after each of its own.
        levels = {level for path in paths for level in path[:-1]} if ROOT in ours else set()
        self._change(FLAT, added, ours - {*added, *levels})
        wanted, before = set(paths), set(written_paths(properties))
        for name, separator in HIERARCHIES.items():
            stale = {
                separator.join(path) for path in paths_in(properties, name) if is_ours(path) and path not in wanted
            }
            self._change(name, [separator.join(path) for path in paths], stale)
        self._set(ADDED, added)
        self._set(WRITTEN, ["|".join(path) for path in paths])
        later = set(properties.get(LATER, []))
        self._set(
            LATER, ["|".join(path) for path in paths if "|".join(path) in later or (before and path not in before)]
        )

    def _digest(self, part: str) -> str:
        """Hash a list's or the file's content, without its layout or any list that is empty."""
        if part != _FILE:
            content: object = self._values(part)
        else:
            skipped = {qualified(name) for name in (*_BOOKKEEPING, *KEYWORD_LISTS)}
            content = (
                [self._values(name) for name in KEYWORD_LISTS],
                [
                    (element.tag, (element.text or "").strip(), sorted(element.items()))
                    for element in self._root.iter(etree.Element)
                    if not skipped & {each.tag for each in (element, *element.iterancestors())}
                ],
            )
        return hashlib.sha256(repr(content).encode()).hexdigest()[:12]

    def only_repeats_the_photo(self) -> bool:
        """Whether we made it, and nobody has added to it. Their keywords in it are then copies, and no news."""
        is_our_file = any(entry.startswith(_FILE) for entry in self._values(_CREATED))
        return is_our_file and Sidecar(self._bytes()).take_out() == b""

    def renewed(
        self, tags: Sequence[str], event: str | None, embedded: Embedded, faces: Faces | None, typed: Collection[str]
    ) -> bytes | None:
        """Return a new sidecar for its place, if the photo's own metadata is no longer what this one repeats."""
        new = Sidecar(None)
        new._set(_NO_EVENT, ["True"] if self._event_was_deleted() else [])
        content = new.write(tags, event, embedded, faces, typed)
        return None if new._values(_CREATED) == self._values(_CREATED) else content

    def _event_was_deleted(self) -> bool:
        properties = xmp.properties_of(self._root)
        return _NO_EVENT in properties or any(len(path) > 2 for path in deleted_paths(properties))

    def needs_embedded(self) -> bool:
        """Whether `write` must be given the photo's own metadata, which this sidecar is about to hide."""
        return self._is_new or not any(self._values(name) for name in (*KEYWORD_LISTS, WRITTEN))

    def _carry_over(self, embedded: Embedded) -> None:
        source = xmp.parse_xmp(embedded.packet) if embedded.packet else None
        properties = {} if source is None else xmp.properties_of(source)
        older = [
            *without_garbled(iptc_claims(embedded).keywords, properties.get(FLAT, [])),
            *exif_claims(embedded).keywords,
        ]
        self._change(FLAT, [*properties.get(FLAT, []), *filter(None, map(clean_text, older))])
        for name in HIERARCHIES:
            self._change(name, properties.get(name, []))
        if not self._is_new:
            return
        for description in () if source is None else xmp.descriptions(source):
            carried.copy_properties(description, self._description())
        for name, values in carried.older_properties(embedded).items():
            if not self._values(name):
                carried.add_property(self._description(), name, values)

    def _file_flat_keywords(self, name: str) -> None:
        """Repeat the owner's keywords in a new list of paths.

        A new list of paths would hide flat keywords, in programs that read only the first list that they find.
        """
        separator, properties = HIERARCHIES[name], xmp.properties_of(self._root)
        others = [path for other in HIERARCHIES if other != name for path in paths_in(properties, other)]
        theirs = [path for path in (*paths_in(properties, name), *others) if not is_ours(path)]
        filed = {part for path in theirs for part in path} | our_flat_keywords(properties)
        loose = [keyword for keyword in properties.get(FLAT, []) if keyword not in filed]
        self._change(name, [*(separator.join(path) for path in theirs), *loose])

    def write(
        self,
        tags: Sequence[str],
        event: str | None,
        embedded: Embedded | None,
        faces: Faces | None = None,
        typed: Collection[str] = (),
    ) -> bytes | None:
        """Return the new content, or `None` if the sidecar says this already.

        `typed` has those of the tags, and the event's title, that a person typed.
        """
        properties = xmp.properties_of(self._root)
        if self._event_was_deleted():
            self._set(_NO_EVENT, ["True"])
        paths: list[KeywordPath] = [(ROOT, as_keyword(tag)) for tag in tags]
        if event and not self._values(_NO_EVENT):
            paths.append((ROOT, EVENTS, as_keyword(event)))
        if (paths or (faces and self._is_new)) and WRITTEN not in properties:
            absent = [name for name in KEYWORD_LISTS if name not in properties]
            if embedded and self.needs_embedded():
                self._carry_over(embedded)
            for name in HIERARCHIES:
                if not properties.get(name):
                    self._file_flat_keywords(name)
            created = [*absent, *([_FILE] if self._is_new else [])]
            self._change(_CREATED, [f"{part} {self._digest(part)}" for part in created])
        self._set_keywords(paths)
        typed_keywords = set(map(as_keyword, typed))
        self._set(TYPED, ["|".join(path) for path in paths if path[-1] in typed_keywords])
        if faces and embedded and embedded.packet and not regions.has_regions(self._root):
            self._carry_regions(embedded)
        self._set_faces(faces)
        content = self._bytes()
        # Write nothing that would be refused when it is read back.
        _check_size(len(content))
        xmp.parse_xmp(content)
        return None if content == self._as_read else content

    def _carry_regions(self, embedded: Embedded) -> None:
        """Copy the photo's own face regions, which ours would hide."""
        self._description().extend(map(copy.deepcopy, xmp.parse_xmp(embedded.packet).iter(qualified(REGIONS))))

    def _set_faces(self, faces: Faces | None) -> None:
        if faces or self._values(WRITTEN_FACES):
            marks = regions.set_ours(self._root, self._description(), faces)
            if marks != self._values(WRITTEN_FACES):
                self._drop(WRITTEN_FACES)
                self._set(WRITTEN_FACES, marks)

    def without_people(self, is_forgotten: Callable[[str], bool]) -> bytes | None:
        """Return the content without these people's regions, or `None` if it has none of theirs."""
        was_untouched = self.only_repeats_the_photo()
        self._set(WRITTEN_FACES, regions.erase(self._root, is_forgotten))
        if self._bytes() == self._as_read:
            return None
        if was_untouched:  # and this change of ours must not pass for someone else's
            bare = Sidecar(self._bytes())
            bare._strip()
            lists = [entry for entry in self._values(_CREATED) if not entry.startswith(_FILE)]
            self._set(_CREATED, [*lists, f"{_FILE} {bare._digest(_FILE)}"])
        return self._bytes()

    def _strip(self) -> None:
        self._set_keywords([])
        self._set_faces(None)
        for name in _BOOKKEEPING:
            self._drop(name)

    def _drop_our_namespace(self) -> None:
        for description in list(xmp.descriptions(self._root)):
            if (
                ROOT in description.nsmap
                and not len(description)
                and set(description.keys()) <= {qualified("rdf:about")}
            ):
                detach(description)
        others = {prefix for element in self._root.iter(etree.Element) for prefix in element.nsmap if prefix} - {ROOT}
        etree.cleanup_namespaces(self._root, keep_ns_prefixes=others)

    def take_out(self) -> bytes | None:
        """Return the content without anything of ours: empty if the file can go, `None` if it held nothing of ours."""
        created = dict(entry.partition(" ")[::2] for entry in self._values(_CREATED))
        self._strip()
        if created.get(_FILE) == self._digest(_FILE):
            return b""
        for name in KEYWORD_LISTS:
            if name in created and (created[name] == self._digest(name) or not self._values(name)):
                self._drop(name)
        self._drop_our_namespace()
        return None if self._bytes() == self._as_read else self._bytes()
