"""Lists the records of any form, as JSON Lines or as a table."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.formats.lines import JsonLines, json_line
from fairseq_mmt.captions.formats.records import (
    Added,
    CaptionFile,
    CaptionRecord,
    Change,
    TextWriter,
    added_names,
)
from fairseq_mmt.captions.formats.table import Table, guarded_cell, saved_table
from fairseq_mmt.common.spreadsheets import table_line, text_cell


class JsonListing(TextWriter):
    kind = "json"

    def texts(
        self, changes: Iterable[Change], added: Sequence[Added], is_file: bool
    ) -> Iterator[str]:
        return (json_line(change) + "\n" for change in changes)

    def reopened(self, path: Path) -> CaptionFile:
        return JsonLines.of(path)


class TableListing(TextWriter):
    """Of a folder, whose records all have the same keys, and only text."""

    kind = "table"

    def __init__(self, delimiter: str, columns: Columns) -> None:
        self._delimiter, self._columns = delimiter, columns

    def texts(
        self, changes: Iterable[Change], added: Sequence[Added], is_file: bool
    ) -> Iterator[str]:
        new = added_names(added)
        for at, (record, replaced, gained) in enumerate(changes):
            if not at:
                mark = "\ufeff" * (is_file and self._delimiter != "\t")
                yield mark + table_line([*record.fields, *new], self._delimiter) + "\n"
            cells = {key: text_cell(value) for key, value in record.fields.items()}
            cells |= {key: guarded_cell(value) for key, value in {**replaced, **gained}.items()}
            yield table_line([*cells.values()], self._delimiter) + "\n"

    def reopened(self, path: Path) -> CaptionFile:
        return _Listed(saved_table(path), self._columns)


class _Listed(Table):
    def records(self) -> Iterator[CaptionRecord]:
        """A caption must be found again as it was, without the apostrophe that guards it."""
        for record in super().records():
            own = ((key, record.fields.get(key, "")) for key in ("image", "caption"))
            bare = {key: cell[1:] for key, cell in own if cell and text_cell(cell[1:]) == cell}
            yield record._replace(fields={**record.fields, **bare})
