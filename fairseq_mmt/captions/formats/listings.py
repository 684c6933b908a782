"""Lists the records of any form, as JSON Lines or as a table."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.formats.lines import JsonLines, json_line
from fairseq_mmt.captions.formats.records import CaptionFile, CaptionRecord, Change, TextWriter
from fairseq_mmt.captions.formats.table import Table, guarded_cell, saved_table
from fairseq_mmt.common.spreadsheets import bare_cell, table_line, text_cell
from fairseq_mmt.common.user_files import text_file


class JsonListing(TextWriter):
    kind = "json"

    def texts(self, changes: Iterable[Change], added: list[str], is_file: bool) -> Iterator[str]:
        return (json_line(change) + "\n" for change in changes)

    def reopened(self, path: Path) -> CaptionFile:
        return JsonLines(text_file(path), str(path))


class TableListing(TextWriter):
    """A folder's records as CSV or TSV. They all have the same keys, and hold only text."""

    kind = "table"

    def __init__(self, delimiter: str, columns: Columns) -> None:
        self._delimiter, self._columns = delimiter, columns

    def texts(self, changes: Iterable[Change], added: list[str], is_file: bool) -> Iterator[str]:
        for at, (record, replaced, gained) in enumerate(changes):
            if not at:
                mark = "\ufeff" * (is_file and self._delimiter != "\t")
                yield mark + table_line([*record.fields, *added], self._delimiter) + "\n"
            cells = {key: text_cell(value) for key, value in record.fields.items()}
            cells |= {key: guarded_cell(value) for key, value in {**replaced, **gained}.items()}
            yield table_line([*cells.values()], self._delimiter) + "\n"

    def reopened(self, path: Path) -> CaptionFile:
        return _Listed(saved_table(path), self._columns)


class _Listed(Table):
    def records(self) -> Iterator[CaptionRecord]:
        """Captions and names as they were, without the apostrophes that guard formulas."""
        for record in super().records():
            keys = record.fields.keys() & {"image", "caption"}
            bare = {key: bare_cell(record.fields[key]) for key in keys}
            yield record._replace(fields={**record.fields, **bare})
