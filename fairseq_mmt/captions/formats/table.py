"""Captions in CSV or TSV."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice
from pathlib import Path

from fairseq_mmt.captions.formats.columns import (
    MAX_TITLE_ROWS,
    PICTURE_ENDING,
    PICTURE_KEY,
    Columns,
    distinct,
    key_of,
)
from fairseq_mmt.captions.formats.records import (
    MAX_BLANK_LINES,
    CaptionFile,
    CaptionRecord,
    Change,
    Correction,
    TextWriter,
    cell_text,
    too_many_blanks,
)
from fairseq_mmt.common import spreadsheets
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.files import fingerprint
from fairseq_mmt.common.json_text import kept_names
from fairseq_mmt.common.spreadsheets import DELIMITERS, SheetRow, TableLines, table_line, text_cell
from fairseq_mmt.common.user_files import UserFile, text_file

_PICTURE_NAME = re.compile(rf'.{PICTURE_ENDING}(#\d+)?"?$', re.I)


def opens_a_table(line: str, columns: Columns) -> bool:
    """Whether a first line is a header that names the captions' column."""

    def fits(cells: list[str]) -> bool:
        is_prose = any(cell.strip().endswith((".", "!", "?")) for cell in cells)
        # Unlike "logo, text, red", which is a caption.
        is_plain = key_of(cells, "sentence") or not any(cell.startswith(" ") for cell in cells)
        has_pictures = any(PICTURE_KEY.fullmatch(cell.strip()) for cell in cells)
        is_header = not is_prose and len(cells) > 1 and bool(is_plain or has_pictures)
        return is_header and columns.names_captions(cells)

    return spreadsheets.names_delimiter(line) or bool(spreadsheets.find_delimiter([line], fits))


def has_a_picture_cell(line: str) -> bool:
    """Whether a line is a table's row with a picture, which as a sentence would lose it."""
    if line.startswith("{"):
        return False
    tabbed, (first, *others) = line.strip().split("\t"), re.split("[,;|]", line.rstrip())
    if len(tabbed) > 1 and any(map(is_picture_cell, tabbed)):
        return True
    ends = [first, others[-1]] if others else []
    return any(_PICTURE_NAME.search(cell) and not re.search(r"\s", cell) for cell in ends)


def is_picture_cell(cell: str) -> bool:
    """Whether the whole cell is a picture's name, or an address."""
    cell = cell.strip()
    return bool(_PICTURE_NAME.search(cell) or re.fullmatch(r"https?://\S+", cell))


def guarded_cell(value: str | Sequence[str] | None) -> str:
    return value if isinstance(value, Correction) else text_cell(cell_text(value))


class Table(CaptionFile, TextWriter):
    kind, has_header = "table", True

    def __init__(self, file: UserFile, columns: Columns) -> None:
        self.name, self._columns = file.name, columns
        self._has_mark = file.start(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
        self._delimiter, title_count = self._layout(TableLines(file))
        self._titles = "".join(islice(TableLines(file), title_count))
        self._lines = TableLines(file, title_count)
        self._is_unquoted = spreadsheets.is_unquoted(self._lines, self._delimiter)
        first = spreadsheets.first_record(self._lines, self._delimiter)
        if first is None:
            wanted = columns.caption_keys([])[0]
            raise InputError(f'{self.name} is empty. It needs a row of names, with "{wanted}".')
        self._header = self._read_header(first)
        self._keys = distinct(self._header.cells)
        line = next(islice(self._lines, first.line - 1, None))
        self._line_end = "\r\n" if line.endswith("\r\n") else "\n"

    def _read_header(self, first: SheetRow) -> SheetRow:
        self._columns.check_header(first.cells, f"{self.name}, line {first.line}")
        return first

    def _layout(self, lines: TableLines) -> tuple[str, int]:
        """The delimiter, and how many lines stand above the names of the columns."""
        fitting = spreadsheets.find_delimiter(lines, self._columns.names_captions)
        first = spreadsheets.first_record(lines, fitting) if fitting else None
        if fitting and first and (len(first.cells) == 1 or sum(map(bool, first.cells)) > 1):
            return fitting, 0
        headings = {}
        for delimiter in DELIMITERS:
            rows = list(islice(spreadsheets.quoted_records(lines, delimiter), MAX_TITLE_ROWS + 1))
            if (at := self._columns.heading_row([row.cells for row in rows])) is not None:
                headings[delimiter] = rows[at]
        widest = max(headings, key=lambda mark: len(headings[mark].cells), default=None)
        if widest and len(headings[widest].cells) > 1:
            return widest, headings[widest].line - 1
        return fitting or max(DELIMITERS, key="".join(islice(lines, 2)).count), 0

    def reopened(self, path: Path) -> CaptionFile:
        return Table(saved_table(path), self._columns)

    def surroundings(self) -> str:
        words = re.findall(r"\w+", self._titles)
        return fingerprint(words) if words else ""

    def records(self) -> Iterator[CaptionRecord]:
        read = spreadsheets.split_records if self._is_unquoted else spreadsheets.quoted_records
        rows, blanks = read(self._lines, self._delimiter), []
        for is_blank, run in groupby(
            (row for row in rows if row.line > self._header.line),
            lambda row: not "".join(row.cells).strip(),
        ):
            if is_blank:  # which are dropped if they are the last
                blanks = list(islice(run, MAX_BLANK_LINES + 1))
                if len(blanks) > MAX_BLANK_LINES:
                    raise too_many_blanks(self.name, blanks[-1].line)
            else:
                yield from map(self._record, chain(blanks, run))

    def _record(self, row: SheetRow) -> CaptionRecord:
        width, count = len(self._keys), len(row.cells)
        if row.has_broken_quotes:
            fix = 'Put the cell between quotation marks, and write "" for each one inside it.'
            return self._broken(row, f"a quotation mark is out of place. {fix}")
        if "".join(row.cells[width:]).strip():
            fix = f"Put a cell that holds {self._delimiter!r} between quotation marks."
            reason = f"the row has {count} cells, and there are {width} columns."
            return self._broken(row, f"{reason} {fix}")
        fields = dict(zip(self._keys, [*row.cells, *[""] * width], strict=False))
        text = row.text.rsplit(self._delimiter, max(count - width, 0))[0]
        text += self._delimiter * (width - count)
        return CaptionRecord(row.line, f"line {row.line}", fields, text=text)

    def _broken(self, row: SheetRow, error: str) -> CaptionRecord:
        # Cells too many go back into the last column, so that the added ones stay in theirs.
        last = len(self._keys) - 1
        cells = [*row.cells, *[""] * last][:last]
        cells.append(self._delimiter.join(row.cells[last:]))
        fields = dict(zip(self._keys, cells, strict=True))
        text = table_line(cells, self._delimiter)
        return CaptionRecord(row.line, f"line {row.line}", fields, error, text)

    def texts(self, changes: Iterable[Change], added: list[str], is_file: bool) -> Iterator[str]:
        # Without the mark, Excel reads a CSV file in the computer's own code page. A program that
        # read the input may not expect one, so a file that is to take the input's place gains none.
        gains_mark = is_file and bool(added) and self._delimiter != "\t"
        yield "\ufeff" * (self._has_mark or gains_mark) + self._titles + self._header_line(added)
        for record, replaced, gained in changes:
            text = record.text
            if replaced:
                cells = {**record.fields, **{k: guarded_cell(v) for k, v in replaced.items()}}
                text = self._cells([*cells.values()])
            yield self._line(text, [guarded_cell(gained.get(name)) for name in added])

    def _header_line(self, new: Sequence[str]) -> str:
        names = kept_names(self._header.cells, new)
        is_renamed = names != self._header.cells or self._header.has_broken_quotes
        return self._line(self._cells(names) if is_renamed else self._header.text, new)

    def _line(self, text: str, added: Sequence[str]) -> str:
        return text + (self._delimiter + self._cells(added) if added else "") + self._line_end

    def _cells(self, cells: Sequence[str]) -> str:
        if self._is_unquoted:
            return "\t".join(re.sub(r"[\t\r\n]+", " ", cell) for cell in cells)
        return table_line(cells, self._delimiter)


def saved_table(path: Path) -> UserFile:
    try:
        return text_file(path)
    except InputError:
        raise InputError('it is not UTF-8. In Excel, save it as "CSV UTF-8"') from None
