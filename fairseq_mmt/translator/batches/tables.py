"""Captions in CSV or TSV."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice

from fairseq_mmt.support.errors import InputError, first_few, warn
from fairseq_mmt.support.spreadsheets import (
    DELIMITERS,
    Record,
    find_delimiter,
    first_record,
    records,
    table_lines,
    text_cell,
)
from fairseq_mmt.translator.batches.rows import ADDED, Columns, Outcome, Row, kept_names, same_name
from fairseq_mmt.translator.requests import Request


def opens_a_table(line: str, columns: Columns) -> bool:
    """For a file whose name does not say: whether its first line names the captions' column."""

    def fits(cells: list[str]) -> bool:
        named = any(same_name(cell, columns.text or "sentence") for cell in cells)
        is_prose = any(cell.strip().endswith((".", "!", "?")) for cell in cells)
        return named and not is_prose and (len(cells) > 1 or columns.text is not None)

    return not table_lines(line)[0].strip() or find_delimiter([line], fits) is not None


class TableForm:
    def __init__(self, text: str, name: str, columns: Columns, has_mark: bool) -> None:
        self._name, self._columns, self._has_mark = name, columns, has_mark
        self._lines = table_lines(text)
        wanted = columns.text or "sentence"
        delimiter = find_delimiter(self._lines, lambda row: any(same_name(c, wanted) for c in row))
        self._delimiter = delimiter or max(DELIMITERS, key="".join(self._lines[:2]).count)
        header = first_record(self._lines, self._delimiter)
        if header is None:
            raise InputError(f'{name} is empty. It needs a row of column names, with "{wanted}".')
        self._header = header
        self._text = self._column(wanted, "--text-column")
        self._image: int | None = None
        if columns.image or any(same_name(cell, "image") for cell in header.cells):
            self._image = self._column(columns.image or "image", "--image-column")
        elif len(header.cells) > 1:
            warn(
                f'{name} has no column "image", so no photograph is used. If another column '
                "names them, pass --image-column."
            )
        filled = (at for at, each in enumerate(self._body(), 1) if "".join(each.cells).strip())
        self.count = max(filled, default=0)
        self._line_end = "\r\n" if self._lines[header.line - 1].endswith("\r\n") else "\n"

    def _column(self, wanted: str, flag: str) -> int:
        names, place = self._header.cells, f"{self._name}, line {self._header.line}"
        found = [at for at, name in enumerate(names) if name == wanted]
        found = found or [at for at, name in enumerate(names) if same_name(name, wanted)]
        if len(found) > 1:
            raise InputError(f'{place}: {len(found)} columns are named "{wanted}". Rename one.')
        if not found:
            raise InputError(
                f'{place}: no column is named "{wanted}". There are: '
                f"{first_few([f'{name:.40}' for name in names], 12)}. The first row must name "
                f"the columns. Choose one with {flag}."
            )
        return found[0]

    def _body(self) -> Iterator[Record]:
        found = records(self._lines, self._delimiter)
        return (each for each in found if each.line > self._header.line)

    def rows(self) -> Iterator[Row]:
        return map(self._row, islice(self._body(), self.count))

    def _row(self, record: Record) -> Row:
        names = self._header.cells
        cells = [*record.cells, *[""] * (len(names) - len(record.cells))]
        row = Row(record.line, dict(zip(names, cells, strict=False)), cells=tuple(cells))
        if record.has_broken_quotes:
            fix = 'Put the cell between quotation marks, and write "" for each one inside it.'
            return row._replace(error=f"a quotation mark is out of place. {fix}")
        if "".join(cells[len(names) :]).strip():
            return row._replace(
                error=f"the row has {len(cells)} cells, and there are {len(names)} columns. Put "
                f"a cell that holds {self._delimiter!r} between quotation marks."
            )
        if len(names) > 1 and not "".join(cells).strip():
            return row
        path = None if self._image is None else self._columns.photograph(cells[self._image])
        return row._replace(request=Request(cells[self._text], path))

    def opening(self) -> str:
        mark = "\ufeff" if self._has_mark else ""
        return mark + self._line([*kept_names(self._header.cells), *ADDED])

    def written(self, row: Row, outcome: Outcome) -> str:
        # Cells too many go back into the last column, so that the added ones stay in theirs.
        last = len(self._header.cells) - 1
        rest = row.cells[last:] if row.error else row.cells[last : last + 1]
        cells = [*row.cells[:last], self._delimiter.join(rest)]
        return self._line([*cells, outcome.text, outcome.error or ""])

    def _line(self, cells: Sequence[str]) -> str:
        stream = io.StringIO()
        # With its own CRLF, the writer quotes a cell that holds either character.
        csv.writer(stream, delimiter=self._delimiter).writerow(map(text_cell, cells))
        return stream.getvalue().removesuffix("\r\n") + self._line_end
