"""Widens an Excel table over the added columns, so that sorting it moves the translations too."""

import re
from collections.abc import Iterator, Mapping, Sequence
from zipfile import ZipFile

from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.worksheet.cell_range import CellRange

from fairseq_mmt.captions.formats.sheet_xml import child, parsed, reach, serialised

_COLUMN = re.compile(r"\[[^\[\]]*\]")
_FORMULAS = (
    "f",
    "formula",
    "formula1",
    "formula2",
    "definedName",
    "calculatedColumnFormula",
    "totalsRowFormula",
)


class ExcelTable:
    """The part of a workbook that describes one table. Columns count from 1, in the sheet."""

    def __init__(self, source: ZipFile, part: str) -> None:
        self.part, self._root = part, parsed(source.read(part))
        self.name: str = self._root.get("displayName") or self._root.get("name", "")
        self.area = CellRange(self._root.get("ref"))
        self._columns = self._root.find("{*}tableColumns")
        self._renamed: dict[str, str] = {}

    def is_headed_by(self, row: int) -> bool:
        return self.area.min_row == row and self._root.get("headerRowCount") != "0"

    def rename(self, names: Mapping[int, str]) -> None:
        """Takes new names by column. Excel rejects a table whose cells have other names."""
        for at, column in enumerate(self._columns, self.area.min_col):
            if at in names:
                self._renamed[f"[{column.get('name')}]".casefold()] = f"[{names[at]}]"
                column.set("name", names[at])

    def extend(self, names: Sequence[str]) -> None:
        last_id = max(int(column.get("id")) for column in self._columns)
        for number, name in enumerate(names, last_id + 1):
            child(self._columns, "tableColumn", id=str(number), name=name)
        self._columns.set("count", str(len(self._columns)))
        for element in (self._root, *self._root.iterfind("{*}autoFilter")):
            reach(element, self.area.max_col + len(names))

    def content(self) -> bytes:
        return serialised(self._root)

    def rename_in_formulas(self, source: ZipFile, new_parts: dict[str, bytes]) -> None:
        """Adds to ``new_parts`` those in which a ``Things[Notes]`` names a renamed column."""
        pattern = rf"(?<![\w.]){re.escape(self.name)}\[(?:[^\[\]]|\[[^\[\]]*\])*\]"
        for part in source.namelist() if self._renamed else ():
            content = (new_parts.get(part) or source.read(part)) if part.endswith(".xml") else b""
            if f"{self.name}[".encode() in content:
                root = parsed(content)
                for formula in root.iter(*(f"{{*}}{tag}" for tag in _FORMULAS)):
                    formula.text = formula.text and re.sub(pattern, self._followed, formula.text)
                new_parts[part] = serialised(root)

    def _followed(self, reference: re.Match[str]) -> str:
        return _COLUMN.sub(lambda old: self._renamed.get(old[0].casefold(), old[0]), reference[0])


def tables_of(source: ZipFile, sheet_part: str) -> Iterator[ExcelTable]:
    if (links := get_rels_path(sheet_part)) in source.namelist():
        for link in get_dependents(source, links):
            if link.Type.endswith("/table"):
                yield ExcelTable(source, link.target)
