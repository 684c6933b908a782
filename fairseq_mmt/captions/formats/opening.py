"""Tells which form a file, a folder or the standard input has."""

import re
import sys
from itertools import chain
from pathlib import Path

from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.formats.embedded import read_embedded
from fairseq_mmt.captions.formats.folders import Contents, Folder
from fairseq_mmt.captions.formats.headerless import Headerless, headerless_layout
from fairseq_mmt.captions.formats.json_documents import (
    JSON_LINES,
    LONGEST_FIRST_LINE,
    open_document,
    opens_a_document,
)
from fairseq_mmt.captions.formats.lines import JsonLines, LineFile, TextLines, is_json
from fairseq_mmt.captions.formats.other_forms import START_BYTES, refuse_other_forms
from fairseq_mmt.captions.formats.records import CaptionFile
from fairseq_mmt.captions.formats.sidecars import counted, read_sidecars
from fairseq_mmt.captions.formats.standard_input import STANDARD_INPUT, input_lines
from fairseq_mmt.captions.formats.table import Table, has_a_picture_cell, opens_a_table
from fairseq_mmt.captions.formats.tokens import TokenFile, is_token_line
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.files import decode, read_whole, split_lines
from fairseq_mmt.common.user_files import UserFile

TABLES, WORKBOOKS = (".csv", ".tsv", ".tab"), (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_METADATA = ("metadata.jsonl", "metadata.csv", "metadata.parquet")  # Hugging Face's
_LINES_LOOKED_AT = 5  # past a title, or names of columns that we do not know
_PREAMBLE = re.compile(rb"#[\s.:,|]|<\?xml")  # of gettext and XML, whose next line tells the form
_ZIP, _PARQUET, _OLD_OFFICE = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"


def open_captions(path: Path | None, columns: Columns, whole: bool = False) -> CaptionFile:
    """Lines of the standard input are handed on as they come, unless it is wanted ``whole``."""
    if path is None:
        return _standard_input(columns, whole)
    return _folder(path, columns) if path.is_dir() else _file(UserFile(path), columns)


def _file(file: UserFile, columns: Columns) -> CaptionFile:
    """By its first bytes, its name, or else its first line."""
    refuse_other_forms(file.name, file.suffix, file.start(START_BYTES))
    start = file.start(len(_ZIP))
    if file.suffix in _OTHER_WORKBOOKS or start == _OLD_OFFICE:
        raise InputError(
            f"{file.name} is a workbook of another kind, or has a password. Save it as .xlsx with "
            "none, or its sheet as CSV in UTF-8."
        )
    # Their libraries take a second to import.
    if start == _ZIP or file.suffix in WORKBOOKS:
        from fairseq_mmt.captions.formats.workbook import Workbook

        return Workbook(file, columns)
    if columns.sheet:
        raise InputError(f"--sheet is for a workbook, and {file.name} is none. Leave it out.")
    if start == _PARQUET or file.suffix == ".parquet":
        from fairseq_mmt.captions.formats.parquet import Parquet

        return Parquet(file, columns)
    file.check_is_text()
    first, *others = _first_lines(file)
    if not first and file.suffix == ".json":
        raise InputError(f"{file.name} is empty. Copy it again.")
    form = _line_form(first, file.suffix, columns)
    if form and not (form is TextLines and any(map(has_a_picture_cell, others))):
        return form(file, file.name, columns)
    if file.suffix not in TABLES and opens_a_document(first, file.suffix, columns):
        return open_document(file, columns)
    layout = headerless_layout(file, columns)
    return Headerless(file, columns, layout) if layout else Table(file, columns)


def _first_lines(file: UserFile) -> list[str]:
    """From the first that is not blank."""
    with file.text() as text:
        while block := text.read(LONGEST_FIRST_LINE):
            if start := block.lstrip():
                return split_lines(start + text.readline(LONGEST_FIRST_LINE))[:_LINES_LOOKED_AT]
    return [""]


def _line_form(first: str, suffix: str, columns: Columns) -> type[LineFile] | None:
    """None for a form that must be read as a whole."""
    is_object = bool(first.strip()) and is_json(first)
    if not is_object and not columns.texts and is_token_line(first):
        return TokenFile
    if suffix in TABLES or (first.strip() and opens_a_document(first, suffix, columns)):
        return None
    if is_object or suffix in JSON_LINES:
        return JsonLines
    is_table = first.strip() and (
        columns.by_flag() or opens_a_table(first, columns) or has_a_picture_cell(first)
    )
    return None if is_table else TextLines


def _standard_input(columns: Columns, whole: bool) -> CaptionFile:
    coming, opening = input_lines(), [b""]
    for line in coming:
        opening.append(line)
        if not line.isspace():
            break
    first = opening[-1]
    while _PREAMBLE.match(opening[-1]) and (line := next(coming, b"")):
        opening.append(line)
    refuse_other_forms(STANDARD_INPUT, "", b"".join(opening))
    form = None
    if not first.startswith((_ZIP, _PARQUET)):
        form = _line_form("".join(split_lines(decode(first, STANDARD_INPUT))[:1]), "", columns)
    if form and not whole:
        lines = (line for content in chain(opening, coming) for line in _lines(content))
        return form(lines, STANDARD_INPUT, columns)
    content = b"".join([*opening, read_whole(sys.stdin.buffer, STANDARD_INPUT)])
    if form:
        return form(_lines(content), STANDARD_INPUT, columns)
    return _file(UserFile(Path(STANDARD_INPUT), content), columns)


def _lines(content: bytes) -> list[str]:
    """What is not UTF-8 becomes its own row's error."""
    return split_lines(content.decode("utf-8-sig", "surrogateescape"))


def _folder(root: Path, columns: Columns) -> Folder:
    for flag, _ in columns.by_flag():
        raise InputError(f"{root} is a folder, which has no columns. Leave out {flag}.")
    contents = Contents(root, columns.confined)
    lists = [name for name in contents.names if Path(name).name.lower() in _METADATA]
    described = read_sidecars(contents)
    if lists and not described:
        raise InputError(f"{root} is a data set. Name its file of captions: {root / lists[0]}.")
    if unread := contents.unread():
        warn(
            f"{root}: files that are no JPEG, PNG or the like are left out, with their captions: "
            f"{counted(unread)}. Export raw files as JPEG, and unpack archives."
        )
    lacks = "no .txt file" if described else "no caption"
    if not (described := described or read_embedded(contents, columns.language)):
        raise InputError(
            f"{root} holds no picture with a caption in a .txt file of the same name, or in XMP, "
            "IPTC or EXIF. If a file lists the captions, name that file."
        )
    taken = {each.picture for each in described}
    if others := [name for name in contents.pictures if name not in taken]:
        warn(f"{root}: pictures with {lacks} are left out: {counted(others)}.")
    return Folder(root, described)
