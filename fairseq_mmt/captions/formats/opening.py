"""Tells which form a file, a folder or the standard input has."""

import re
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.formats.embedded import read_embedded
from fairseq_mmt.captions.formats.folders import Contents, Folder, counted, read_text_files
from fairseq_mmt.captions.formats.headerless import Headerless, headerless_layout
from fairseq_mmt.captions.formats.json_documents import (
    JSON_LINES,
    LONGEST_FIRST_LINE,
    open_document,
    opens_a_document,
)
from fairseq_mmt.captions.formats.lines import JsonLines, LineFile, TextLines, is_json
from fairseq_mmt.captions.formats.other_forms import (
    OTHER_WORKBOOKS,
    START_BYTES,
    refuse_other_forms,
)
from fairseq_mmt.captions.formats.records import MAX_BLANK_LINES, CaptionFile, Tell, too_many_blanks
from fairseq_mmt.captions.formats.table import Table, has_a_picture_cell, opens_a_table
from fairseq_mmt.captions.formats.tokens import TokenFile, is_token_line
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.files import decode, read_whole, split_lines
from fairseq_mmt.common.user_files import UserFile

TABLES, WORKBOOKS = (".csv", ".tsv", ".tab"), (".xlsx", ".xlsm")
STANDARD_INPUT = "the input"
MAX_LINE_BYTES = 2**26
_METADATA = ("metadata.jsonl", "metadata.csv", "metadata.parquet")  # Hugging Face's
_LINES_LOOKED_AT = 5  # past a title, or names of columns that we do not know
_PREAMBLE = re.compile(rb"#[\s.:,|]|<\?xml")  # of gettext and XML, whose next line tells the form
_ZIP, _PARQUET, _OLD_OFFICE = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"


def open_captions(
    path: Path | None, columns: Columns, whole: bool = False, tell: Tell = warn
) -> CaptionFile:
    """Opens a file, a folder or the standard input, which is streamed unless wanted ``whole``."""
    if path is None:
        return _standard_input(columns, whole)
    return _folder(path, columns, tell) if path.is_dir() else _file(UserFile(path), columns)


def _file(file: UserFile, columns: Columns) -> CaptionFile:
    """Opens a file in the form that its first bytes, its name or its first line show."""
    refuse_other_forms(file.name, file.suffix, file.start(START_BYTES))
    start = file.start(len(_ZIP))
    if file.suffix in OTHER_WORKBOOKS or start == _OLD_OFFICE:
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
    """The first few lines, from the first that is not blank."""
    with file.text() as text:
        while block := text.read(LONGEST_FIRST_LINE):
            if start := block.lstrip():
                return split_lines(start + text.readline(LONGEST_FIRST_LINE))[:_LINES_LOOKED_AT]
    return [""]


def _line_form(first: str, suffix: str, columns: Columns) -> type[LineFile] | None:
    """The form with a record on each line that fits. None if it must be read as a whole."""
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
    unread, opening = _input_lines(), [b""]
    for line in unread:
        opening.append(line)
        if not line.isspace():
            break
    first = opening[-1]
    while _PREAMBLE.match(opening[-1]) and (line := next(unread, b"")):
        opening.append(line)
    refuse_other_forms(STANDARD_INPUT, "", b"".join(opening))
    form = None
    if not first.startswith((_ZIP, _PARQUET)):
        form = _line_form("".join(split_lines(decode(first, STANDARD_INPUT))[:1]), "", columns)
    if form and not whole:
        lines = (line for content in chain(opening, unread) for line in _lines(content))
        return form(lines, STANDARD_INPUT, columns)
    content = b"".join([*opening, read_whole(sys.stdin.buffer, STANDARD_INPUT)])
    if form:
        return form(_lines(content), STANDARD_INPUT, columns)
    return _file(UserFile(Path(STANDARD_INPUT), content), columns)


def _input_lines() -> Iterator[bytes]:
    """The lines of the standard input, within limits, since it may never end."""
    number = blanks = 0
    while line := sys.stdin.buffer.readline(MAX_LINE_BYTES + 1):
        number, blanks = number + 1, blanks + 1 if line.isspace() else 0
        if len(line) > MAX_LINE_BYTES:
            raise InputError(
                f"{STANDARD_INPUT}, line {number}: a line has at most 64 MiB, and this one goes "
                "on. Give one caption a line."
            )
        if blanks > MAX_BLANK_LINES:
            raise too_many_blanks(STANDARD_INPUT, number)
        yield line


def _lines(content: bytes) -> list[str]:
    """Splits bytes into lines. Bytes that are not UTF-8 later fail only their row."""
    return split_lines(content.decode("utf-8-sig", "surrogateescape"))


def _folder(root: Path, columns: Columns, tell: Tell) -> Folder:
    for flag, _ in columns.by_flag():
        raise InputError(f"{root} is a folder, which has no columns. Leave out {flag}.")
    contents = Contents(root, columns.confined, tell)
    lists = [name for name in contents.names if Path(name).name.lower() in _METADATA]
    described = read_text_files(contents)
    if lists and not described:
        raise InputError(f"{root} is a data set. Name its file of captions: {root / lists[0]}.")
    if unread := contents.unread():
        tell(
            f"{root}: files that are no JPEG, PNG or the like are left out, with their captions: "
            f"{counted(unread)}. Export raw files as JPEG, and unpack archives."
        )
    lacks = "no .txt file" if described else "no caption"
    if not (described := described or read_embedded(contents, columns.language)):
        raise InputError(
            f"{root} holds no picture with a caption in a .txt file of the same name, or in XMP, "
            "IPTC or EXIF. If a file lists the captions, name that file."
        )
    captioned = {caption.picture for caption in described}
    if others := [name for name in contents.pictures if name not in captioned]:
        tell(f"{root}: pictures with {lacks} are left out: {counted(others)}.")
    return Folder(root, described)
