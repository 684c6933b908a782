"""A table with no row of names, such as Conceptual Captions: a caption, a tab and a picture."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fairseq_mmt.captions.formats.columns import MAX_TITLE_ROWS, Columns
from fairseq_mmt.captions.formats.records import Added, CaptionFile
from fairseq_mmt.captions.formats.table import Table, is_picture_cell, saved_table
from fairseq_mmt.common.errors import InputError
from fairseq_mmt.common.spreadsheets import SheetRow, TableLines, records
from fairseq_mmt.common.user_files import UserFile


class Layout(NamedTuple):
    """How a table with no header is read. Its columns are named by their numbers, from "1"."""

    delimiter: str
    width: int
    caption_key: str
    picture_key: str | None


def headerless_layout(file: UserFile, columns: Columns) -> Layout | None:
    """The layout, if the first row names a picture or --text-column gives a number."""
    if not all(name.isdecimal() for _, name in columns.by_flag()):
        return None
    tops = {delimiter: _top(file, delimiter) for delimiter in "\t;|,"}
    # A cell of data may be "1" too, so with numbers only the usual names show a row of names.
    by_usual_names = replace(columns, text=None)
    for rows in tops.values():
        at = by_usual_names.heading_row(rows)
        if at is not None and not any(map(is_picture_cell, rows[at])):
            return None
    for delimiter, rows in tops.items():
        pictures = _keys_where(rows[:1], is_picture_cell)
        if any(re.search(r"#\d+$", rows[0][int(key) - 1]) for key in pictures):
            return None  # a token file's names, with its columns in another order
        if not rows or len(rows[0]) < 2 or not (pictures or columns.texts):
            continue
        if not pictures and all(name in rows[0] for name in columns.texts):
            return None  # its columns are named by numbers
        # A comma may as well be a part of the caption.
        if delimiter != "\t" and len(rows[0]) > 2 and not columns.texts:
            return None
        keys = [str(number) for number in range(1, len(rows[0]) + 1)]
        if columns.texts:
            columns.check_header(keys, file.name)
        caption_key = _caption_key(rows, keys, pictures, columns, file.name)
        pictures = [key for key in pictures if key != caption_key]
        picture_key = columns.image or next(iter(pictures), None)
        return Layout(delimiter, len(keys), caption_key, picture_key)
    return None


def _top(file: UserFile, delimiter: str) -> list[list[str]]:
    lines = [*islice((line for line in TableLines(file) if line.strip()), MAX_TITLE_ROWS + 1)]
    rows = (record.cells for record in records(lines, delimiter))
    return [cells for cells in rows if "".join(cells).strip()]


def _keys_where(rows: list[list[str]], fits: Callable[[str], object]) -> list[str]:
    """The columns in which some cell fits."""
    numbers = {at for row in rows for at, cell in enumerate(row, 1) if fits(cell.strip())}
    return [str(number) for number in sorted(numbers)]


def _caption_key(
    rows: list[list[str]], keys: list[str], pictures: list[str], columns: Columns, name: str
) -> str:
    """The column that the flag names, or else the only other one, or the only one with words."""
    others = [key for key in keys if key not in pictures]
    with_words = _keys_where(rows, re.compile(r"[^\W\d] +[^\W\d]").search)
    for candidates in [columns.texts] if columns.texts else (others, {*others} & {*with_words}):
        if len(candidates) == 1:
            return next(iter(candidates))
    raise InputError(
        f"{name} has no row that names its {len(keys)} columns. Choose the one with the captions "
        "by its number, as in --text-column 1, or add such a row."
    )


class Headerless(Table):
    """A table with no row of names. Its output gains three unnamed columns."""

    kind = "headerless"

    def __init__(
        self, file: UserFile, columns: Columns, layout: Layout, added: Sequence[str] = ()
    ) -> None:
        """``added`` names the columns that an output has beyond the input's."""
        self._known_layout, self._added = layout, added
        self.caption_key, self.picture_key = layout.caption_key, layout.picture_key
        super().__init__(file, columns)
        pictures = f", and the pictures from column {self.picture_key}" * bool(self.picture_key)
        self.remarks = [
            f"{self.name} has no row of names. The captions are taken from column "
            f"{self.caption_key}{pictures}."
        ]

    def _layout(self, lines: TableLines) -> tuple[str, int]:
        return self._known_layout.delimiter, 0

    def _read_header(self, first: SheetRow) -> SheetRow:
        numbers = map(str, range(1, self._known_layout.width + 1))
        return SheetRow(first.line - 1, [*numbers, *self._added])

    def reopened(self, path: Path) -> CaptionFile:
        return Headerless(saved_table(path), self._columns, self._known_layout, Added())

    def _header_line(self, new: Sequence[str]) -> str:
        return ""
