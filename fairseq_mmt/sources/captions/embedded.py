"""Captions in a picture's XMP or IPTC, or in its XMP sidecar."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from fairseq_mmt.sources.captions.columns import as_text
from fairseq_mmt.sources.captions.folders import Contents, Described
from fairseq_mmt.support.exiftool import read_tags
from fairseq_mmt.support.files import split_lines

DESCRIPTION = "XMP-dc:Description"
EVERY_LANGUAGE = f"-{DESCRIPTION}-*"


def xmp_sidecars(contents: Contents) -> dict[str, str]:
    """By picture. Of ``seal.xmp`` and ``seal.jpg.xmp``, the second."""
    names = sorted((name for name in contents.names if name.lower().endswith(".xmp")), key=len)
    return {picture: name for name in names for picture in contents.pictures_of(name)}


def read_embedded(contents: Contents) -> Iterator[Described]:
    """A sidecar comes first, because a photo editor keeps its changes there."""
    sidecars = xmp_sidecars(contents)
    faults = {name: contents.fault(name) for name in (*contents.pictures, *sidecars.values())}
    names = [name for name, fault in faults.items() if not fault]
    options = (f"-{DESCRIPTION}", EVERY_LANGUAGE, "-IPTC:Caption-Abstract")
    captions = {}
    for name, tags in zip(
        names, read_tags([contents.root / n for n in names], *options), strict=True
    ):
        captions[name] = _caption(tags)
        if "Error" in tags and not captions[name]:
            faults[name] = f"ExifTool cannot read {name} ({tags['Error']}). Replace it."
    for picture in contents.pictures:
        source = sidecars.get(picture, picture)
        source = source if captions.get(source) or faults[source] else picture
        caption, fault = captions.get(source, ""), faults[picture] or faults[source]
        if caption or fault:
            yield Described(picture, source, contents.sidecar_name(picture, ".txt"), caption, fault)


def tag_text(value: Any) -> str:
    return "\n".join(split_lines(as_text(value).replace("\0", ""))).strip()


def _caption(tags: Mapping[str, Any]) -> str:
    """XMP's default language, or else IPTC's caption, or else XMP's English."""
    iptc = tag_text(tags.get("Caption-Abstract"))
    with suppress(UnicodeError):  # many programs write UTF-8 there, and do not say so
        iptc = iptc.encode("cp1252").decode()
    english = (value for tag, value in tags.items() if re.match(r"Description-en\b", tag))
    return next(filter(None, map(tag_text, (tags.get("Description"), iptc, *english))), "")
