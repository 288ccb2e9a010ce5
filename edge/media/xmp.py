"""Reading XMP, whether embedded or in a sidecar."""

from collections import defaultdict

from lxml import etree

from edge.errors import UnreadableError

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
PREFIXES = {
    "http://purl.org/dc/elements/1.1/": "dc",
    "http://www.digikam.org/ns/1.0/": "digiKam",
    "http://ns.adobe.com/exif/1.0/": "exif",
    "http://ns.adobe.com/lightroom/1.0/": "lr",
    "http://ns.adobe.com/photoshop/1.0/": "photoshop",
    "http://ns.adobe.com/xap/1.0/": "xmp",
}

Properties = dict[str, list[str]]


def parse_xmp(packet: bytes) -> etree._Element:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    try:
        return etree.fromstring(packet, parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"its XMP does not parse: {error.msg}") from None


def properties_of(root: etree._Element) -> Properties:
    """Top-level properties as `prefix:name`, each a list, whether written as attribute, element or array."""
    found: Properties = defaultdict(list)

    def note(tag: str, values: list[str]) -> None:
        namespace, _, name = tag[1:].partition("}")
        if namespace in PREFIXES:
            found[f"{PREFIXES[namespace]}:{name}"] += [value.strip() for value in values if value.strip()]

    for rdf in root.iter(f"{RDF}RDF"):
        for description in rdf.iterchildren(f"{RDF}Description"):
            for attribute, value in description.items():
                note(attribute, [value])
            for element in description.iterchildren(etree.Element):
                note(str(element.tag), [item.text or "" for item in [*element.iter(f"{RDF}li")] or [element]])
    return dict(found)
