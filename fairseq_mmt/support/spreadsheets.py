"""Reads CSV and TSV as spreadsheets save them, and keeps a written cell from being a formula."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

DELIMITERS = ",;\t|"
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?\r?\n?', re.IGNORECASE)
# A spreadsheet runs such a cell as a formula, unless an apostrophe stands before it.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[0-9]*[.,]?[0-9]+([eE][+-]?[0-9]+)?|-")


class Record(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]
    has_broken_quotes: bool = False
    text: str = ""  # as the file has it, without the line's end


def text_cell(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def table_lines(text: str) -> list[str]:
    """With their ends. Excel's ``sep=;`` becomes a blank line, so that the others keep count."""
    lines = io.StringIO(text, newline="").readlines()
    if lines and _DELIMITER_LINE.fullmatch(lines[0]):
        lines[0] = "\n"
    return lines


def records(lines: Sequence[str], delimiter: str) -> Iterator[Record]:
    """A quotation mark that is never closed spoils its own line, and takes no others with it."""
    if is_unquoted(lines, delimiter):
        return (_split(lines, at, delimiter) for at in range(len(lines)))
    return _quoted_records(lines, delimiter)


def is_unquoted(lines: Sequence[str], delimiter: str) -> bool:
    """Whether this is TSV in which quotation marks are only text, as many programs write it."""
    if delimiter != "\t" or not any('"' in line for line in lines):
        return False
    has_stray_mark = False
    for record in _quoted_records(lines, delimiter):
        pieces = record.text.split("\t")
        if len(pieces) != len(record.cells) or "\n" in record.text or "\r" in record.text:
            return False
        pairs = zip(pieces, record.cells, strict=True)
        has_stray_mark |= any('"' in piece and piece == cell for piece, cell in pairs)
    return has_stray_mark


def _quoted_records(lines: Sequence[str], delimiter: str) -> Iterator[Record]:
    start = width = 0
    while start < len(lines):
        record, count = _split(lines, start, delimiter), 1
        if '"' in lines[start]:
            try:
                cells, count = _parsed(lines, start, delimiter, width)
                text = "".join(lines[start : start + count]).rstrip("\r\n")
                record = Record(start + 1, cells, text=text)
            except csv.Error:
                record = record._replace(has_broken_quotes=delimiter != "\t")
        if not width and "".join(record.cells).strip():
            width = len(record.cells)
        yield record
        start += count


def _split(lines: Sequence[str], at: int, delimiter: str) -> Record:
    text = lines[at].rstrip("\r\n")
    return Record(at + 1, text.split(delimiter), text=text)


def _parsed(lines: Sequence[str], start: int, delimiter: str, width: int) -> tuple[list[str], int]:
    """The cells of the record that starts there, and how many lines it takes."""
    is_spaced = re.search(f'(^|{re.escape(delimiter)}) +"(?!")', lines[start]) is not None
    rest = (lines[at] for at in range(start, len(lines)))
    reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    limit = csv.field_size_limit(2**31 - 1)  # a cell may hold a whole page, or a picture
    try:
        cells = next(reader)
    finally:
        csv.field_size_limit(limit)
    if delimiter == "\t" and width > 1:
        widths = [line.count("\t") + 1 for line in lines[start : start + reader.line_num]]
        with_tabs = [cell for cell in cells if "\t" in cell]
        is_odd = len(cells) != width or any(re.search("[\r\n]", cell) for cell in with_tabs)
        if (widths.count(width) > 1 and is_odd) or (with_tabs and len(cells) < width):
            raise csv.Error("two stray quotation marks would join whole rows or cells")
    return cells, reader.line_num


def table_line(cells: Sequence[str], delimiter: str) -> str:
    """Without the line's end."""
    stream = io.StringIO()
    # With its own CRLF, the writer quotes a cell that holds either character.
    csv.writer(stream, delimiter=delimiter).writerow(cells)
    return stream.getvalue().removesuffix("\r\n")


def first_record(lines: Sequence[str], delimiter: str) -> Record | None:
    found = _quoted_records(lines, delimiter)
    return next((each for each in found if "".join(each.cells).strip()), None)


def find_delimiter(lines: Sequence[str], fits: Callable[[list[str]], bool]) -> str | None:
    """Of those under which the first row ``fits``, the one that gives it the most columns.

    A table of one column has none to show, so it gets one that splits none of its rows.
    """
    firsts = {each: first_record(lines, each) for each in DELIMITERS}
    widths = {each: len(one.cells) for each, one in firsts.items() if one and fits(one.cells)}
    if not widths or max(widths.values()) > 1:
        return max(widths, key=widths.__getitem__, default=None)
    return min(widths, key=lambda each: sum(len(one.cells) > 1 for one in records(lines, each)))
