"""XMP as a tree: parsing it safely, and finding its properties."""

from collections import defaultdict
from collections.abc import Iterator

from lxml import etree

from edge.errors import UnreadableError

NAMESPACES = {
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "edgetag": "urn:edgetag:xmp:1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "exifEX": "http://cipa.jp/exif/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "x": "adobe:ns:meta/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
}
_PREFIXES = {namespace: prefix for prefix, namespace in NAMESPACES.items()}
# Each takes some 200 bytes once parsed, however short it is. A keyword in all three lists has six.
MAX_MARKUP = 300_000
# Keywords are copied and folded many times over, unlike the masks and histories that make a sidecar large.
MAX_KEYWORDS, MAX_KEYWORD_LETTERS = 50_000, 3_000_000
KEYWORD_LISTS = ("dc:subject", "lr:hierarchicalSubject", "digiKam:TagsList")

Element = etree._Element
Properties = dict[str, list[str]]


def qualified(name: str) -> str:
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def namespace_of(name: str) -> dict[str, str]:
    prefix = name.partition(":")[0]
    return {prefix: NAMESPACES[prefix]}


def parse_xmp(packet: bytes) -> Element:
    """Parse XMP, unless it would take too much memory."""
    if packet.count(b"<") + packet.count(b"=") + packet.count(b"&") > MAX_MARKUP:
        raise UnreadableError(f"refused: XMP with over {MAX_MARKUP:,} tags and attributes")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, strip_cdata=False)
    try:
        root = etree.fromstring(packet, parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"its XMP does not parse: {error.msg}") from None
    _check_keywords(root)
    return root


def _check_keywords(root: Element) -> None:
    lists = [items_of(element) for element in root.iter(*map(qualified, KEYWORD_LISTS))]
    if any(len(items) > MAX_KEYWORDS for items in lists):
        raise UnreadableError(f"refused: XMP with over {MAX_KEYWORDS:,} keywords")
    if sum(len(item.text or "") for items in lists for item in items) > MAX_KEYWORD_LETTERS:
        raise UnreadableError(f"refused: XMP with over {MAX_KEYWORD_LETTERS:,} letters of keywords")


def new_document() -> tuple[Element, Element]:
    """Return the root, and its one description."""
    root = etree.Element(qualified("x:xmpmeta"), nsmap=namespace_of("x:"))
    rdf = etree.SubElement(root, qualified("rdf:RDF"), nsmap=namespace_of("rdf:"))
    about = {qualified("rdf:about"): ""}
    return root, etree.SubElement(rdf, qualified("rdf:Description"), about, nsmap=namespace_of("edgetag:"))


def descriptions(root: Element) -> Iterator[Element]:
    """Yield the elements that describe the photo, and not those nested in a region or a history step."""
    for rdf in root.iter(qualified("rdf:RDF")):
        yield from rdf.iterchildren(qualified("rdf:Description"))


def items_of(element: Element) -> list[Element]:
    """Return an array's items, or a simple property itself."""
    return list(element.iter(qualified("rdf:li"))) if len(element) else [element]


def properties_of(root: Element) -> Properties:
    """Return top-level properties as `prefix:name`, each a list, whether written as attribute, element or array."""
    found: Properties = defaultdict(list)

    def note(tag: str, values: list[str]) -> None:
        namespace, _, name = tag[1:].partition("}")
        if namespace in _PREFIXES:
            found[f"{_PREFIXES[namespace]}:{name}"] += [value.strip() for value in values if value.strip()]

    for description in descriptions(root):
        for attribute, value in description.items():
            note(attribute, [value])
        for element in description.iterchildren(etree.Element):
            note(str(element.tag), [item.text or "" for item in items_of(element)])
    return dict(found)


def append(parent: Element, name: str) -> Element:
    """Add a child element on a line of its own, indented as its siblings are."""
    depth = len(list(parent.iterancestors()))
    indent, closing = "\n" + " " * (depth + 1), "\n" + " " * depth
    last = next(parent.iterchildren(reversed=True), None)  # `len` would count them all
    if last is None:
        parent.text = indent
    else:
        closing, last.tail = last.tail or "", parent.text if parent.text and parent.text.isspace() else indent
    element = etree.SubElement(parent, qualified(name), nsmap=namespace_of(name))
    element.tail = closing
    return element


def detach(element: Element) -> None:
    parent, previous = element.getparent(), element.getprevious()
    assert parent is not None
    if previous is not None:
        previous.tail = element.tail
    elif element.getnext() is None:
        parent.text = None
    parent.remove(element)
