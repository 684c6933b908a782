"""Reads CSV and TSV as spreadsheets save them, and keeps a written cell from being a formula.

``lines`` have their ends, and may be gone through more than once.
"""

import csv
import io
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

DELIMITERS = ",;\t|"
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?\r?\n?', re.IGNORECASE)
# A spreadsheet runs such a cell as a formula, unless an apostrophe stands before it.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_FIELD_LIMIT = threading.Lock()  # csv has one limit for the whole process
_NUMBER = re.compile(r"[+-]?([0-9]*[.,])?[0-9]+([eE][+-]?[0-9]+)?|-")


class SheetRow(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]
    has_broken_quotes: bool = False
    text: str = ""  # as the file has it, without the line's end


def text_cell(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def bare_cell(cell: str) -> str:
    """Takes off the apostrophe that ``text_cell`` put before a formula."""
    return cell[1:] if text_cell(cell[1:]) == cell else cell


def names_delimiter(line: str) -> bool:
    return _DELIMITER_LINE.fullmatch(line) is not None


class TableLines:
    """Lines with titles and Excel's ``sep=;`` blanked, so that line numbers stay right."""

    def __init__(self, lines: Iterable[str], title_count: int = 0) -> None:
        self._lines, self._title_count = lines, title_count

    def __iter__(self) -> Iterator[str]:
        for at, line in enumerate(self._lines):
            yield "\n" if at < self._title_count or (not at and names_delimiter(line)) else line


def table_lines(text: str) -> list[str]:
    return list(TableLines(io.StringIO(text, newline="")))


def records(lines: Iterable[str], delimiter: str) -> Iterator[SheetRow]:
    """Parses lines into rows. A quotation mark that is never closed spoils only its own line."""
    if is_unquoted(lines, delimiter):
        return split_records(lines, delimiter)
    return quoted_records(lines, delimiter)


def is_unquoted(lines: Iterable[str], delimiter: str) -> bool:
    """Whether this is TSV in which quotation marks are only text, as many programs write it."""
    if delimiter != "\t" or not any('"' in line for line in lines):
        return False
    has_stray_mark = False
    for record in quoted_records(lines, delimiter):
        pieces = record.text.split("\t")
        if len(pieces) != len(record.cells) or "\n" in record.text or "\r" in record.text:
            return False
        pairs = zip(pieces, record.cells, strict=True)
        has_stray_mark |= any('"' in piece and piece == cell for piece, cell in pairs)
    return has_stray_mark


def split_records(lines: Iterable[str], delimiter: str) -> Iterator[SheetRow]:
    return (_split(line, number, delimiter) for number, line in enumerate(lines, 1))


def quoted_records(lines: Iterable[str], delimiter: str) -> Iterator[SheetRow]:
    unread, ahead = iter(lines), deque[str]()  # read, and in no record yet
    number, width = 1, 0

    def onward() -> Iterator[str]:
        yield from ahead
        for line in unread:
            ahead.append(line)
            yield line

    while (line := next(onward(), None)) is not None:
        record, count = _split(line, number, delimiter), 1
        if '"' in line:
            try:
                cells, spanned = _parsed(onward, delimiter, width)
                record = SheetRow(number, cells, text="".join(spanned).rstrip("\r\n"))
                count = len(spanned)
            except csv.Error:
                record = record._replace(has_broken_quotes=delimiter != "\t")
        if not width and "".join(record.cells).strip():
            width = len(record.cells)
        yield record
        number += count
        for _ in range(count):
            ahead.popleft()


def _split(line: str, number: int, delimiter: str) -> SheetRow:
    text = line.rstrip("\r\n")
    return SheetRow(number, text.split(delimiter), text=text)


def _parsed(
    onward: Callable[[], Iterator[str]], delimiter: str, width: int
) -> tuple[list[str], list[str]]:
    """The cells of the next record, and the lines that it takes."""
    is_spaced = re.search(f'(^|{re.escape(delimiter)}) +"(?!")', next(onward())) is not None
    reader = csv.reader(onward(), delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    with _FIELD_LIMIT:
        limit = csv.field_size_limit(2**31 - 1)  # a cell may hold a whole page, or a picture
        try:
            cells = next(reader)
        finally:
            csv.field_size_limit(limit)
    spanned = list(islice(onward(), reader.line_num))
    if delimiter == "\t" and width > 1:
        widths = [line.count("\t") + 1 for line in spanned]
        with_tabs = [cell for cell in cells if "\t" in cell]
        is_odd = len(cells) != width or any(re.search("[\r\n]", cell) for cell in with_tabs)
        if (widths.count(width) > 1 and is_odd) or (with_tabs and len(cells) < width):
            raise csv.Error("two stray quotation marks would join whole rows or cells")
    return cells, spanned


def table_line(cells: Sequence[str], delimiter: str) -> str:
    """One row as CSV, without the line's end."""
    stream = io.StringIO()
    # With its own CRLF, the writer quotes a cell that holds either character.
    csv.writer(stream, delimiter=delimiter).writerow(cells)
    return stream.getvalue().removesuffix("\r\n")


def first_record(lines: Iterable[str], delimiter: str) -> SheetRow | None:
    rows = quoted_records(lines, delimiter)
    return next((row for row in rows if "".join(row.cells).strip()), None)


def find_delimiter(lines: Iterable[str], fits: Callable[[list[str]], bool]) -> str | None:
    """The delimiter under which the first row ``fits`` and has the most columns, if any.

    A table of one column has none to show, so it gets one that splits none of its rows.
    """
    firsts = {mark: first_record(lines, mark) for mark in DELIMITERS}
    widths = {mark: len(row.cells) for mark, row in firsts.items() if row and fits(row.cells)}
    if not widths or max(widths.values()) > 1:
        return max(widths, key=widths.__getitem__, default=None)
    return min(widths, key=lambda mark: sum(len(row.cells) > 1 for row in records(lines, mark)))
