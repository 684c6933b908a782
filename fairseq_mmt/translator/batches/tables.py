"""Captions in CSV or TSV."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from fairseq_mmt.sources.captions.columns import (
    Columns,
    PictureSearch,
    as_text,
    key_of,
    same_name,
)
from fairseq_mmt.support.errors import InputError, first_few, warn
from fairseq_mmt.support.spreadsheets import (
    DELIMITERS,
    Record,
    find_delimiter,
    first_record,
    is_unquoted,
    records,
    table_line,
    table_lines,
    text_cell,
)
from fairseq_mmt.translator.batches.rows import ADDED, Fields, Outcome, Row, kept_names
from fairseq_mmt.translator.requests import Request


def opens_a_table(line: str, columns: Columns) -> bool:
    """For a file whose name does not say: whether its first line names the captions' column."""

    def fits(cells: list[str]) -> bool:
        named = any(same_name(cell, columns.text or "sentence") for cell in cells)
        is_prose = any(cell.strip().endswith((".", "!", "?")) for cell in cells)
        return named and not is_prose and (len(cells) > 1 or columns.text is not None)

    return not table_lines(line)[0].strip() or find_delimiter([line], fits) is not None


def table_fields(text: str) -> list[Fields]:
    """The rows of a table that a job wrote, however a spreadsheet has saved it since."""
    lines = table_lines(text)
    if not (delimiter := find_delimiter(lines, lambda cells: "translation" in cells)):
        raise InputError('it has no column "translation"')
    header, *body = (each for each in records(lines, delimiter) if "".join(each.cells).strip())
    keys = _distinct(header.cells)
    for each in body:
        if each.has_broken_quotes or "".join(each.cells[len(keys) :]).strip():
            raise InputError(f"the cells of line {each.line} do not fit the columns")
    return [dict(zip(keys, each.cells, strict=False)) for each in body]


def _distinct(names: Sequence[str]) -> list[str]:
    keys: dict[str, None] = {}
    for at, name in enumerate(names, 1):
        keys[f"{name}_{at}" if name in keys else name] = None
    return list(keys)


class TableForm:
    kind = "table"

    def __init__(self, text: str, name: str, columns: Columns, has_mark: bool) -> None:
        self.name, self._columns, self._has_mark = name, columns, has_mark
        self._lines = table_lines(text)
        wanted = columns.text or "sentence"
        delimiter = find_delimiter(self._lines, lambda row: any(same_name(c, wanted) for c in row))
        self._delimiter = delimiter or max(DELIMITERS, key="".join(self._lines[:2]).count)
        self._is_unquoted = is_unquoted(self._lines, self._delimiter)
        header = first_record(self._lines, self._delimiter)
        if header is None:
            raise InputError(f'{name} is empty. It needs a row of column names, with "{wanted}".')
        self._header, self._keys = header, _distinct(header.cells)
        self._text = self._column(wanted, "--text-column")
        for flag, column in columns.by_flag().items():
            self._column(column, flag)
        self._image = self._image_column()
        self.has_photographs = self._image is not None
        filled = (at for at, each in enumerate(self._body(), 1) if "".join(each.cells).strip())
        self.count: int | None = max(filled, default=0)
        self._line_end = "\r\n" if self._lines[header.line - 1].endswith("\r\n") else "\n"

    def _column(self, wanted: str, flag: str) -> str:
        names, place = self._header.cells, f"{self.name}, line {self._header.line}"
        found = [name for name in names if name == wanted]
        found = found or [name for name in names if same_name(name, wanted)]
        if len(found) > 1:
            raise InputError(f'{place}: {len(found)} columns are named "{wanted}". Rename one.')
        if not found:
            raise InputError(
                f'{place}: no column is named "{wanted}". There are: '
                f"{first_few([f'{name:.40}' for name in names], 12)}. The first row must name "
                f"the columns. Choose one with {flag}."
            )
        return found[0]

    def _image_column(self) -> str | None:
        if self._columns.image or key_of(self._keys, "image"):
            return self._column(self._columns.image or "image", "--image-column")
        search = PictureSearch(self._columns, self.name)
        for record in self._body():
            search.look_at(dict(zip(self._keys, record.cells, strict=False)))
        try:
            found = search.only(self._keys)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        if not search.tell() and len(self._keys) > 1:
            warn(
                f'{self.name} has no column "image", so no photograph is used. If another column '
                "names them, pass --image-column."
            )
        return found

    def _body(self) -> Iterator[Record]:
        found = records(self._lines, self._delimiter)
        return (each for each in found if each.line > self._header.line)

    def rows(self) -> Iterator[Row]:
        return map(self._row, islice(self._body(), self.count))

    def _row(self, record: Record) -> Row:
        width, count = len(self._keys), len(record.cells)
        if record.has_broken_quotes:
            fix = 'Put the cell between quotation marks, and write "" for each one inside it.'
            return self._broken(record, f"a quotation mark is out of place. {fix}")
        if "".join(record.cells[width:]).strip():
            fix = f"Put a cell that holds {self._delimiter!r} between quotation marks."
            reason = f"the row has {count} cells, and there are {width} columns."
            return self._broken(record, f"{reason} {fix}")
        fields = dict(zip(self._keys, [*record.cells, *[""] * width], strict=False))
        text = record.text.rsplit(self._delimiter, max(count - width, 0))[0]
        row = Row(record.line, fields, table_text=text + self._delimiter * (width - count))
        if width > 1 and not "".join(record.cells).strip():
            return row
        try:
            path = None if self._image is None else self._columns.photograph(fields[self._image])
        except InputError as error:
            return row._replace(error=str(error))
        wishes = self._columns.wishes(fields)
        return row._replace(request=Request(fields[self._text].lstrip(" "), path, **wishes))

    def _broken(self, record: Record, error: str) -> Row:
        # Cells too many go back into the last column, so that the added ones stay in theirs.
        last = len(self._keys) - 1
        cells = [*record.cells, *[""] * last][:last]
        cells.append(self._delimiter.join(record.cells[last:]))
        fields = dict(zip(self._keys, cells, strict=True))
        return Row(record.line, fields, None, error, table_line(cells, self._delimiter))

    def source(self, fields: Fields) -> list[str]:
        own = (fields.get(key) for key in (self._text, self._image) if key is not None)
        return [as_text(each).strip() for each in (*own, *self._columns.wishes(fields).values())]

    def opening(self, is_file: bool) -> str:
        # Without the mark, Excel reads a CSV file in the computer's own code page.
        mark = "\ufeff" if self._has_mark or (is_file and self._delimiter != "\t") else ""
        names = kept_names(self._header.cells)
        is_renamed = names != self._header.cells or self._header.has_broken_quotes
        return mark + self._line(self._cells(names) if is_renamed else self._header.text, ADDED)

    def written(self, row: Row, outcome: Outcome) -> str:
        text = outcome.text if outcome.is_correction else text_cell(outcome.text)
        remarks = (text_cell(each) for each in (outcome.error or "", "; ".join(outcome.notes)))
        return self._line(row.table_text, [text, *remarks])

    def _line(self, own: str, added: Sequence[str]) -> str:
        return own + self._delimiter + self._cells(added) + self._line_end

    def _cells(self, cells: Sequence[str]) -> str:
        if self._is_unquoted:
            return "\t".join(re.sub(r"[\t\r\n]+", " ", cell) for cell in cells)
        return table_line(cells, self._delimiter)
