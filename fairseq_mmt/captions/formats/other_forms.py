"""Refuses the forms that are not read. As plain text, their markup would be translated too."""

import re
from typing import NamedTuple

from fairseq_mmt.captions.formats.columns import PICTURE_ENDING
from fairseq_mmt.common.errors import InputError

START_BYTES = 2**13  # by which a form is known
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_AS_TABLE = "Export its texts as CSV, with a column named caption."
_UNPACK = "Unpack it, and name the folder or the file of captions in it."


class _Form(NamedTuple):
    name: str
    fix: str
    suffixes: str
    start: bytes | None = None  # a pattern


_FORMS = (
    _Form(
        "a tar archive, such as a WebDataset shard",
        "Unpack it into a new folder (tar -xf FILE -C FOLDER), and name that folder.",
        ".tar .tgz",
        rb"(?s).{257}ustar(?:\0|  \0)",
    ),
    _Form(
        "an archive",
        _UNPACK,
        ".zip .7z .rar .bz2 .xz .zst",
        rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh.1AY",
    ),
    _Form(
        "XLIFF",
        f"{_AS_TABLE} The Translate Toolkit does that: xliff2po, and then po2csv.",
        ".xliff .xlf .sdlxliff .mxliff .mqxliff",
        rb"(?s)(?=<).*?<(?:\w{1,20}:)?xliff[\s>]",
    ),
    _Form(
        "a gettext catalogue",
        "Make a table of it with the Translate Toolkit's po2csv, and pass --text-column source.",
        ".po .pot .mo",
        rb'(?:#[^\n]*\n|\r?\n)*msg(?:id|ctxt) "',
    ),
    _Form(
        "XML or a whole web page",
        _AS_TABLE,
        ".xml .tmx .resx .svg",
        rb"(?i)<\?xml\s|<!doctype\s|<html[\s>]",
    ),
    _Form("an XMP sidecar", "Name the folder that holds it and its picture.", ".xmp"),
    _Form(
        "a file of subtitles",
        _AS_TABLE,
        ".srt .vtt",
        rb"WEBVTT\s|\d{1,9}\r?\n\d\d:\d\d:\d\d[,.]\d{3} -->",
    ),
    _Form("YAML or a program's settings", _AS_TABLE, ".yaml .yml .toml .properties .strings"),
    _Form("a document", _AS_TABLE, ".pdf .doc .docx .odt .rtf .pptx", rb"%PDF-\d|\{\\rtf1"),
    _Form(
        "a data set in a binary form",
        "Save it as Parquet or JSON Lines.",
        ".arrow .feather .tfrecord .h5 .pkl .sqlite",
        rb"ARROW1\0|SQLite format 3\0",
    ),
)
# The name of each form, by its suffixes.
OTHER_SUFFIXES = {suffix: form.name for form in _FORMS for suffix in form.suffixes.split()}


def refuse_other_forms(name: str, suffix: str, start: bytes) -> None:
    """Raises an ``InputError`` that names the form, if a file's suffix or first bytes show one."""
    if re.fullmatch(PICTURE_ENDING, suffix):
        raise InputError(
            f"{name} is a picture. Name its folder, or give a sentence and pass it as --image."
        )
    start = start[:START_BYTES].removeprefix(b"\xef\xbb\xbf").lstrip()
    for form in _FORMS:
        if suffix in form.suffixes.split() or (form.start and re.match(form.start, start)):
            raise InputError(f"{name} is {form.name}, which is not read. {form.fix}")
