"""Captions in an Excel workbook, on each sheet that has a column of them."""

import shutil
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._read_only import ReadOnlyWorksheet
from openpyxl.xml.constants import SHARED_STRINGS

from fairseq_mmt.captions.formats.columns import (
    MAX_TITLE_ROWS,
    PICTURE_FILE,
    Columns,
    distinct,
    key_of,
    listed,
    same_name,
)
from fairseq_mmt.captions.formats.excel_tables import ExcelTable, tables_of
from fairseq_mmt.captions.formats.records import (
    CaptionFile,
    CaptionRecord,
    Change,
    Uncomputed,
    cell_text,
)
from fairseq_mmt.captions.formats.rich_text import formatted_text
from fairseq_mmt.captions.formats.sheet_xml import SheetXml, parsed
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.files import stream_fingerprint
from fairseq_mmt.common.json_text import kept_names
from fairseq_mmt.common.user_files import UserFile

MAX_BYTES, MAX_XML_BYTES = 2**31, 2**28  # unpacked
MAX_PARTS = 100_000
# A sheet packs to between a tenth and a thirtieth.
MAX_PACKING, _SMALL_PART = 200, 2**23
MAX_CELLS = 20_000_000
_MOST_ROWS, _MOST_COLUMNS = 2**20, 2**14  # Excel's
_TEXT_PARTS = (".xml", ".rels", ".vml")


class _Sheet(NamedTuple):
    title: str
    part: str
    heading: int  # the number of its row
    names: list[str]
    rows: dict[int, list[str]]  # those below the heading that hold anything
    formulas: set[tuple[int, int]]


class Workbook(CaptionFile):
    kind, has_header, has_other_rows = "workbook", True, True

    def __init__(
        self, file: UserFile, columns: Columns, former_names: Mapping[str, str] | None = None
    ) -> None:
        """``former_names`` has the input's names of columns that an output may have renamed."""
        self.name, self._file, self._columns = file.name, file, columns
        self._former_names = former_names or {}
        try:
            with file.open() as stream, warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about parts that openpyxl would lose in saving
                reader = ExcelReader(stream, read_only=True, data_only=True, keep_links=False)
                self._check_size(reader.archive)
                if damaged := reader.archive.testzip():
                    raise ValueError(f"{damaged} is damaged")
                reader.read()
                _format_shared_strings(reader)
                self._sheets = self._sheets_to_read(reader)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # openpyxl passes on whatever a damaged part makes it raise
            reason = str(error.__cause__ or error).strip().partition("\n")[0]
            raise InputError(
                f"{self.name} does not open as a workbook ({reason:.200}). Save it again as an "
                "Excel workbook, .xlsx."
            ) from None

    def _check_size(self, archive: ZipFile) -> None:
        """Refuses a ZIP bomb by the stated sizes, beyond which ``zipfile`` unpacks nothing."""
        parts = archive.infolist()
        text = sum(part.file_size for part in parts if part.filename.endswith(_TEXT_PARTS))
        size, packed = (sum(getattr(p, k) for p in parts) for k in ("file_size", "compress_size"))
        is_bomb = size > max(_SMALL_PART, MAX_PACKING * packed) or any(
            part.file_size > max(_SMALL_PART, MAX_PACKING * part.compress_size) for part in parts
        )
        if is_bomb or size > MAX_BYTES or text > MAX_XML_BYTES or len(parts) > MAX_PARTS:
            raise InputError(
                f"{self.name} unpacks to {size / 2**20:,.0f} MiB. A workbook may have 256 MiB of "
                f"cells, 2 GiB in all, {MAX_PARTS:,} parts, and {MAX_PACKING} times its packed "
                "size. Save the sheet as CSV in UTF-8."
            )

    def _sheets_to_read(self, reader: ExcelReader) -> list[_Sheet]:
        parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
        sheets, wanted = reader.wb.worksheets, self._columns.sheet
        if wanted and not any(same_name(sheet.title, wanted) for sheet in sheets):
            raise InputError(
                f'{self.name} has no sheet "{wanted}". There are: {listed(parts)}. Check --sheet.'
            )
        headed: list[_Sheet] = []
        tops: dict[str, list[list[str]]] = {}
        for sheet in sheets:
            if same_name(sheet.title, wanted) if wanted else sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # which some programs state wrongly
                first_rows = map(_texts, islice(sheet.values, MAX_TITLE_ROWS + 1))
                top = tops[sheet.title] = [*map(self._as_in_input, first_rows)]
                if (at := self._columns.heading_row(top)) is not None:
                    xml = SheetXml(reader.archive.read(parts[sheet.title]))
                    headed.append(self._read(sheet, parts[sheet.title], at + 1, xml))
        if not headed:
            title, top = next(iter(tops.items()), ("", []))
            self._columns.check_header(max(top, key=len, default=[]), self._place(title))
            raise InputError(f"{self._place(title)}: no row at the top names the columns. Add one.")
        # A sheet that explains the columns names them too, but no picture.
        filled = [sheet for sheet in headed if sheet.rows]
        to_read = [*filter(_names_pictures, headed)] or filled or headed
        if len(headed) > 1:
            titles = listed(sheet.title for sheet in to_read)
            self.remarks = [
                f"{self.name}: the sheets that are read: {titles}. --sheet chooses one."
            ]
        return self._alike(to_read)

    def _as_in_input(self, names: list[str]) -> list[str]:
        present, former = set(names), self._former_names
        return [n if n not in former or former[n] in present else former[n] for n in names]

    def _place(self, title: str) -> str:
        return f'{self.name}, sheet "{title}"'

    def _alike(self, sheets: list[_Sheet]) -> list[_Sheet]:
        """The same sheets, once each is known to hold its captions under the same name."""
        first, key = sheets[0], self._columns.caption_keys(sheets[0].names)[0]
        for sheet in sheets:
            self._columns.check_header(sheet.names, self._place(sheet.title))
            if not same_name(key, other := self._columns.caption_keys(sheet.names)[0]):
                raise InputError(
                    f'{self.name}: both "{key}" on the sheet "{first.title}" and "{other}" on '
                    f'"{sheet.title}" may hold the captions. Choose with --sheet or --text-column.'
                )
        return sheets

    def _read(self, sheet: ReadOnlyWorksheet, part: str, heading: int, xml: SheetXml) -> _Sheet:
        last, size = xml.extent()
        if last > _MOST_ROWS or size > MAX_CELLS:
            raise InputError(
                f"{self._place(sheet.title)} spans over 20 million cells, which is the limit. "
                "Delete its unused rows and columns, or save it as CSV in UTF-8."
            )
        numbered = enumerate(map(_texts, sheet.values), 1)
        rows = {number: cells for number, cells in numbered if cells and number >= heading}
        formulas = {place: text for place, text in xml.formulas() if place[0] >= heading}
        width = max([*map(len, rows.values()), *(column for _, column in formulas)])
        rows |= {number: [] for number, _ in formulas if number not in rows}
        rows = {at: cells + [""] * (width - len(cells)) for at, cells in sorted(rows.items())}
        for (number, column), text in formulas.items():
            rows[number][column - 1] = Uncomputed(text) if text else rows[number][column - 1]
        for (number, column), text in xml.formatted_texts():
            if number > heading:
                rows[number][column - 1] = text
        names = self._as_in_input(rows.pop(heading))
        for area in xml.merged():  # one picture may stand beside several captions
            at = area.min_col - 1
            if area.min_row in rows and at < width and not self._is_translated(names[at]):
                for number in filter(rows.get, range(area.min_row, min(area.max_row, last) + 1)):
                    rows[number][at] = rows[area.min_row][at]
        return _Sheet(sheet.title, part, heading, names, rows, set(formulas))

    def _is_translated(self, name: str) -> bool:
        wanted = self._columns.texts
        return bool(key_of(wanted, name)) if wanted else self._columns.names_captions([name])

    def reopened(self, path: Path) -> CaptionFile:
        former_names = {
            new: old
            for names in (sheet.names for sheet in self._sheets)
            for new, old in zip(kept_names(names, names, str.casefold), names, strict=True)
        }
        return Workbook(UserFile(path), self._columns, former_names)

    def surroundings(self) -> str:
        """A hash of the whole file, since colours, comments and charts cannot be compared."""
        return stream_fingerprint(self._file.blocks)

    def records(self) -> Iterator[CaptionRecord]:
        for sheet in self._sheets:
            keys = distinct(sheet.names)
            for number, cells in sheet.rows.items():
                place = f'sheet "{sheet.title}", row {number}'
                yield CaptionRecord(number, place, dict(zip(keys, cells, strict=True)))

    def write(self, changes: Iterable[Change], added: list[str], path: Path) -> None:
        for sheet in self._sheets:
            self._check_room(sheet, added)
        pending, new_parts = iter(changes), dict[str, bytes]()
        with self._file.open() as stream, ZipFile(stream) as source:
            tables = [[*tables_of(source, sheet.part)] if added else [] for sheet in self._sheets]
            for sheet, of_sheet in zip(self._sheets, tables, strict=True):
                headings = self._fit_tables(sheet, of_sheet, added, new_parts)
                new_parts[sheet.part] = self._changed(source, sheet, pending, headings)
            for table in chain(*tables):
                table.rename_in_formulas(source, new_parts)
            with ZipFile(path, "w", ZIP_DEFLATED) as target:
                for part in source.infolist():
                    if part.filename in new_parts:
                        target.writestr(copy(part), new_parts[part.filename])
                        continue
                    with source.open(part) as old, target.open(copy(part), "w") as new:
                        shutil.copyfileobj(old, new)

    def _check_room(self, sheet: _Sheet, added: list[str]) -> None:
        if len(sheet.names) + len(added) > _MOST_COLUMNS:
            raise InputError(f"{self._place(sheet.title)} has no columns left. Clear its last.")
        for number, column in () if added else sorted(sheet.formulas):
            if self._is_translated(sheet.names[column - 1]):
                raise InputError(
                    f"{self._place(sheet.title)}: {get_column_letter(column)}{number} is a "
                    "formula, which --replace would destroy. Leave out --replace."
                )

    def _caption_column(self, sheet: _Sheet) -> int:
        keys = distinct(sheet.names)
        return keys.index(self._columns.caption_keys(keys)[0]) + 1

    def _fit_tables(
        self, sheet: _Sheet, tables: list[ExcelTable], new: list[str], parts: dict[str, bytes]
    ) -> dict[int, str]:
        """Returns the new and renamed headings by column. Changed tables go into ``parts``."""
        width, column = len(sheet.names), self._caption_column(sheet)
        headed = [table for table in tables if table.is_headed_by(sheet.heading)]
        of_captions = [t for t in tables if t.area.min_col <= column <= t.area.max_col]
        widened = [table for table in {*of_captions} & {*headed} if table.area.max_col == width]
        # In a table, Excel takes "Notes" and "notes" for one name.
        old = kept_names(sheet.names, new, str.casefold if widened else str)
        names = enumerate([*old, *new], 1)
        headings = {at: name for at, name in names if at > width or name != sheet.names[at - 1]}
        for table in headed:
            table.rename(headings)
            if table in widened:
                table.extend(new)
            parts[table.part] = table.content()
        for table in of_captions:
            if table not in widened and table.area.max_row > sheet.heading:
                warn(
                    f'{self._place(sheet.title)}: the translations are outside the table "'
                    f'{table.name}", so sorting it would leave them behind. In Excel, resize the '
                    "table over them first."
                )
        return headings

    def _changed(
        self, source: ZipFile, sheet: _Sheet, pending: Iterator[Change], headings: dict[int, str]
    ) -> bytes:
        xml, keys = SheetXml(source.read(sheet.part)), distinct(sheet.names)
        like = self._caption_column(sheet)
        new = {at: name for at, name in headings.items() if at > len(keys)}
        xml.put(sheet.heading, headings, like)
        for record, replaced, gained in islice(pending, len(sheet.rows)):
            xml.put(record.line, {keys.index(key) + 1: text for key, text in replaced.items()})
            texts = ((at, cell_text(gained.get(name))) for at, name in new.items())
            xml.put(record.line, {at: text for at, text in texts if text}, like)
        xml.widen(sheet.heading, len(keys) + len(new))
        return xml.content()


def _format_shared_strings(reader: ExcelReader) -> None:
    """Reads raised, lowered and struck parts again, which openpyxl has flattened."""
    if part := reader.package.find(SHARED_STRINGS):
        content = reader.archive.read(part.PartName[1:])
        if b"vertAlign" in content or b"strike" in content:
            for at, string in enumerate(parsed(content).iterfind("{*}si")):
                reader.shared_strings[at] = formatted_text(string) or reader.shared_strings[at]


def _names_pictures(sheet: _Sheet) -> bool:
    return any(PICTURE_FILE.search(cell) for cells in sheet.rows.values() for cell in cells)


def _texts(values: Sequence[object]) -> list[str]:
    """A row's values as text, up to the last cell that holds anything."""
    end = len(values)
    while end and values[end - 1] is None:
        end -= 1
    return ["" if value is None else unescape(str(value)) for value in values[:end]]
