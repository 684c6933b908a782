"""Captions in a picture's XMP, IPTC or EXIF, or in its XMP sidecar."""

import base64
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from fairseq_mmt.captions.formats.columns import as_text
from fairseq_mmt.captions.formats.folders import DESCRIPTION, Contents, Described, counted
from fairseq_mmt.common.exiftool import read_tags
from fairseq_mmt.common.files import split_lines

_ALT_TEXT = "AltTextAccessibility"
# XMP's fields that hold a caption in several languages, with ExifTool's group for each.
XMP_GROUPS = {
    DESCRIPTION: "XMP-dc",
    _ALT_TEXT: "XMP-iptcCore",
    "ExtDescrAccessibility": "XMP-iptcCore",
}
_IPTC, _EXIF = "Caption-Abstract", "ImageDescription"
_OPTIONS = (
    *("-b", "-charset", "iptc=utf8"),  # so that bytes in another encoding come as they are
    *(f"-{group}:{tag}{end}" for tag, group in XMP_GROUPS.items() for end in ("", "-*")),
    *(f"-IPTC:{_IPTC}", f"-EXIF:{_EXIF}"),
)
_LEGACY_ENCODINGS = ("cp1252", "mac_roman")


class _Caption(NamedTuple):
    text: str = ""
    field: str = DESCRIPTION  # the XMP field that its translation goes into
    is_guessed: bool = False  # its encoding was not stated
    has_alt_text: bool = False  # the picture also has a different alt text


def xmp_sidecars(contents: Contents) -> dict[str, str]:
    """Each picture's XMP file. ``seal.jpg.xmp`` goes before ``seal.xmp``."""
    names = sorted((name for name in contents.names if name.lower().endswith(".xmp")), key=len)
    return {picture: name for name in names for picture in contents.pictures_of(name)}


def read_embedded(contents: Contents, language: str | None) -> list[Described]:
    """Each picture's caption. An XMP sidecar wins, as photo editors keep their changes there."""
    sidecars = xmp_sidecars(contents)
    faults = {name: contents.fault(name) for name in (*contents.pictures, *sidecars.values())}
    names = [name for name, fault in faults.items() if not fault]
    captions = dict.fromkeys(faults, _Caption())
    paths = [contents.root / name for name in names]
    for name, tags in zip(names, read_tags(paths, *_OPTIONS), strict=True):
        captions[name] = _caption(tags, language)
        if "Error" in tags and not captions[name].text:
            faults[name] = f"ExifTool cannot read {name} ({tags['Error']}). Replace it."
    described = []
    for picture in contents.pictures:
        source = sidecars.get(picture, picture)
        source = source if captions[source].text or faults[source] else picture
        (text, field, *_), fault = captions[source], faults[picture] or faults[source]
        if text or fault:
            text_file = contents.sidecar_name(picture, ".txt")
            described.append(Described(picture, source, text_file, text, fault, field))
    _tell(contents, {caption.source: captions[caption.source] for caption in described})
    return described


def _tell(contents: Contents, captions: Mapping[str, _Caption]) -> None:
    if guessed := [name for name, caption in captions.items() if caption.is_guessed]:
        contents.tell(
            f"{contents.root}: some captions do not state their encoding, so it is guessed to be "
            f"Windows' or MacRoman. Check their accents and apostrophes: {counted(guessed)}."
        )
    if with_both := [name for name, caption in captions.items() if caption.has_alt_text]:
        contents.tell(
            f"{contents.root}: where a picture has a description and an alt text, only the "
            f"description is translated: {counted(with_both)}."
        )


def tag_text(value: object) -> str:
    return "\n".join(split_lines(as_text(value).replace("\0", ""))).strip()


def _caption(tags: Mapping[str, object], language: str | None) -> _Caption:
    """The caption in the first of a picture's fields that has one."""
    alt_text = next(_texts(tags, _ALT_TEXT, language), _Caption()).text
    for field in (DESCRIPTION, _IPTC, *list(XMP_GROUPS)[1:], _EXIF):
        for caption in _texts(tags, field, language):
            # Cameras write their make or "default" into EXIF.
            if field != _EXIF or (" " in caption.text and not caption.text.isupper()):
                return caption._replace(has_alt_text=alt_text not in ("", caption.text))
    return _Caption()


def _texts(tags: Mapping[str, object], field: str, language: str | None) -> Iterator[_Caption]:
    """A field's text in that language, and then its default one, which may be in any.

    With no language, the default comes first, and then English.
    """
    code = re.split("[-_]", language or "en")[0]
    in_language = sorted(tag for tag in tags if re.match(rf"(?i){field}-{code}\b", tag))
    for tag in (*in_language, field) if language else (field, *in_language):
        text, is_guessed = _decoded(as_text(tags.get(tag)), code)
        if text := tag_text(text):
            yield _Caption(text, field if field in XMP_GROUPS else DESCRIPTION, is_guessed)


def _decoded(value: str, language: str) -> tuple[str, bool]:
    """The text of what ExifTool gives as base64, and whether its encoding had to be guessed."""
    if not re.fullmatch(r"base64:(?:[\w+/=]{4})+", value):
        return value, False
    content = base64.b64decode(value.removeprefix("base64:"))
    with suppress(UnicodeError):
        return content.decode(), False
    readings = [content.decode(encoding, "replace") for encoding in _LEGACY_ENCODINGS]
    return min(readings, key=lambda text: _odd_words(text, language)), True


def _odd_words(text: str, language: str) -> int:
    """How many words with a character beyond ASCII are in no word list, or have a stray capital."""
    from wordfreq import available_languages, word_frequency

    code = language if language in available_languages() else "en"
    words = (word.strip("\"'.,;:!?()“”‘’„«»…©®™°£€") for word in re.split(r"[\s–—-]", text))
    return sum(
        not re.fullmatch(r"[\w’]+", word)
        or not word_frequency(word, code)
        or not (word.isupper() or word[1:] == word[1:].lower())
        for word in words
        if not word.isascii()
    )
