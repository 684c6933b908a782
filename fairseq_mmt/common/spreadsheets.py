"""Reads CSV and TSV as spreadsheets save them, and keeps a written cell from being a formula.

``lines`` have their ends, and may be gone through more than once.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

DELIMITERS = ",;\t|"
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?\r?\n?', re.IGNORECASE)
# A spreadsheet runs such a cell as a formula, unless an apostrophe stands before it.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?([0-9]*[.,])?[0-9]+([eE][+-]?[0-9]+)?|-")


class SheetRow(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]
    has_broken_quotes: bool = False
    text: str = ""  # as the file has it, without the line's end


def text_cell(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def names_delimiter(line: str) -> bool:
    return _DELIMITER_LINE.fullmatch(line) is not None


def table_lines(text: str) -> list[str]:
    """With their ends. Excel's ``sep=;`` becomes a blank line, so that the others keep count."""
    lines = io.StringIO(text, newline="").readlines()
    if lines and names_delimiter(lines[0]):
        lines[0] = "\n"
    return lines


def records(lines: Iterable[str], delimiter: str) -> Iterator[SheetRow]:
    """A quotation mark that is never closed spoils its own line, and takes no others with it."""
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
    coming, ahead = iter(lines), deque[str]()  # read, and in no record yet
    number, width = 1, 0

    def onward() -> Iterator[str]:
        yield from ahead
        for line in coming:
            ahead.append(line)
            yield line

    while (line := next(onward(), None)) is not None:
        record, count = _split(line, number, delimiter), 1
        if '"' in line:
            try:
                cells, taken = _parsed(onward, delimiter, width)
                record, count = (
                    SheetRow(number, cells, text="".join(taken).rstrip("\r\n")),
                    len(taken),
                )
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
    limit = csv.field_size_limit(2**31 - 1)  # a cell may hold a whole page, or a picture
    try:
        cells = next(reader)
    finally:
        csv.field_size_limit(limit)
    taken = list(islice(onward(), reader.line_num))
    if delimiter == "\t" and width > 1:
        widths = [line.count("\t") + 1 for line in taken]
        with_tabs = [cell for cell in cells if "\t" in cell]
        is_odd = len(cells) != width or any(re.search("[\r\n]", cell) for cell in with_tabs)
        if (widths.count(width) > 1 and is_odd) or (with_tabs and len(cells) < width):
            raise csv.Error("two stray quotation marks would join whole rows or cells")
    return cells, taken


def table_line(cells: Sequence[str], delimiter: str) -> str:
    """Without the line's end."""
    stream = io.StringIO()
    # With its own CRLF, the writer quotes a cell that holds either character.
    csv.writer(stream, delimiter=delimiter).writerow(cells)
    return stream.getvalue().removesuffix("\r\n")


def first_record(lines: Iterable[str], delimiter: str) -> SheetRow | None:
    found = quoted_records(lines, delimiter)
    return next((each for each in found if "".join(each.cells).strip()), None)


def find_delimiter(lines: Iterable[str], fits: Callable[[list[str]], bool]) -> str | None:
    """Of those under which the first row ``fits``, the one that gives it the most columns.

    A table of one column has none to show, so it gets one that splits none of its rows.
    """
    firsts = {each: first_record(lines, each) for each in DELIMITERS}
    widths = {each: len(one.cells) for each, one in firsts.items() if one and fits(one.cells)}
    if not widths or max(widths.values()) > 1:
        return max(widths, key=widths.__getitem__, default=None)
    return min(widths, key=lambda each: sum(len(one.cells) > 1 for one in records(lines, each)))
