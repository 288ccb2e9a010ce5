"""What a new sidecar repeats of the photo's own metadata. digiKam and Immich read a sidecar in the place of that."""

import copy
import re

from lxml import etree

from edge.media.blocks import Embedded, iptc_text
from edge.media.xmp import NAMESPACES, Element, append, qualified

# Whatever describes a photo in these, but for dates: a sidecar's would outlast a correction of the photo's own.
_CARRIED_NAMESPACES = {
    *(NAMESPACES[prefix] for prefix in ("dc", "digiKam", "Iptc4xmpCore", "MP", "mwg-rs", "photoshop", "xmp")),
    "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "http://ns.adobe.com/xap/1.0/rights/",
    "http://ns.useplus.org/ldf/xmp/1.0/",
}
_NOT_CARRIED = {
    qualified(name)
    for name in (
        *("dc:date", "photoshop:DateCreated", "xmp:CreateDate", "xmp:MetadataDate", "xmp:ModifyDate"),
        *("dc:subject", "digiKam:TagsList"),  # merged with ours instead
        *("dc:format", "xmp:CreatorTool", "xmp:Thumbnails", "photoshop:DocumentAncestors"),  # about the file itself
        *("photoshop:ColorMode", "photoshop:ICCProfile", "photoshop:LegacyIPTCDigest"),
    )
}
# Each XMP property with its IPTC dataset and its EXIF tags, the preferred first.
_OLDER_NAMES = {
    "dc:title": ("ObjectName", "XPTitle"),
    "dc:description": ("Caption", "ImageDescription", "UserComment", "XPComment"),
    "dc:creator": ("Byline", "Artist", "XPAuthor"),
    "dc:rights": ("Copyright", "Copyright"),
    "photoshop:AuthorsPosition": ("BylineTitle",),
    "photoshop:City": ("City",),
    "photoshop:State": ("ProvinceState",),
    "photoshop:Country": ("CountryName",),
    "photoshop:Headline": ("Headline",),
    "photoshop:Credit": ("Credit",),
    "photoshop:Source": ("Source",),
    "photoshop:Urgency": ("Urgency",),  # which digiKam reads as a colour label
    "Iptc4xmpCore:Location": ("SubLocation",),
    "Iptc4xmpCore:CountryCode": ("CountryCode",),
    "xmp:Rating": ("", "Rating"),
}
_IN_ANY_LANGUAGE = ("dc:title", "dc:description", "dc:rights")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_CHARSET = re.compile(r'^charset="?\w+"? ?')  # how Exiv2 starts a comment
_CAMERAS_CAPTION = re.compile(r".*DIGITAL CAMERA|SONY DSC|default|binary comment|[\d ]+", re.IGNORECASE)


def _is_carried(name: str) -> bool:
    return etree.QName(name).namespace in _CARRIED_NAMESPACES and name not in _NOT_CARRIED


def copy_properties(source: Element, target: Element) -> None:
    """Copy the descriptive properties of one XMP description to another."""
    for name, value in source.items():
        if _is_carried(name):
            namespace = {prefix: uri for prefix, uri in source.nsmap.items() if uri == etree.QName(name).namespace}
            etree.SubElement(target, name, nsmap=namespace).text = value
    target.extend(copy.deepcopy(each) for each in source.iterchildren(etree.Element) if _is_carried(str(each.tag)))


def _exif_text(embedded: Embedded, tag: str) -> str:
    text = _CHARSET.sub("", embedded.tag(tag))
    # Windows' tags come decoded. The others come a letter for each byte, and have no stated encoding.
    text = (text if tag.startswith("XP") else iptc_text(text.encode("latin-1", "replace"))).strip("\0 ")
    return "" if tag in ("ImageDescription", "UserComment") and _CAMERAS_CAPTION.fullmatch(text) else text


def older_properties(embedded: Embedded) -> dict[str, list[str]]:
    """Return what the photo's IPTC and EXIF say, under XMP's names."""
    found = {}
    for name, (dataset, *tags) in _OLDER_NAMES.items():
        sources = [
            embedded.iptc.get(f"Iptc.Application2.{dataset}", []),
            *([_exif_text(embedded, tag)] for tag in tags),
        ]
        texts = ([text for each in source if (text := _NOT_IN_XML.sub("", each).strip())] for source in sources)
        if values := next(filter(None, texts), None):
            found[name] = values
    return found


def add_property(description: Element, name: str, values: list[str]) -> None:
    element = append(description, name)
    if name == "dc:creator":
        creators = append(element, "rdf:Seq")
        for value in values:
            append(creators, "rdf:li").text = value
    elif name in _IN_ANY_LANGUAGE:
        item = append(append(element, "rdf:Alt"), "rdf:li")
        item.set("{http://www.w3.org/XML/1998/namespace}lang", "x-default")
        item.text = values[0]
    else:
        element.text = values[0]
