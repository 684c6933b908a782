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
    start = 0
    while start < len(lines):
        rest = (lines[at] for at in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            yield Record(start + 1, next(reader))
            start += reader.line_num
        except csv.Error:
            cells = lines[start].rstrip("\r\n").split(delimiter)
            # Many programs write TSV with no quoting at all.
            yield Record(start + 1, cells, has_broken_quotes=delimiter != "\t")
            start += 1


def first_record(lines: Sequence[str], delimiter: str) -> Record | None:
    return next((each for each in records(lines, delimiter) if "".join(each.cells).strip()), None)


def find_delimiter(lines: Sequence[str], fits: Callable[[list[str]], bool]) -> str | None:
    """Of those under which the first row ``fits``, the one that gives it the most columns.

    A table of one column has none to show, so it gets one that splits none of its rows.
    """
    firsts = {each: first_record(lines, each) for each in DELIMITERS}
    widths = {each: len(one.cells) for each, one in firsts.items() if one and fits(one.cells)}
    if not widths or max(widths.values()) > 1:
        return max(widths, key=widths.__getitem__, default=None)
    return min(widths, key=lambda each: sum(len(one.cells) > 1 for one in records(lines, each)))
