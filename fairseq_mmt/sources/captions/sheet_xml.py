"""Puts text into a sheet's own XML.

A workbook that openpyxl saves loses its formulas' values, its shapes and much else. So openpyxl
only reads, and every part but the sheets with captions is copied byte for byte.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from lxml import etree
from openpyxl.utils import coordinate_to_tuple, get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import SHEET_MAIN_NS, XML_NS

from fairseq_mmt.sources.captions.records import xml_text

_ROW, _CELL = (f"{{{SHEET_MAIN_NS}}}{name}" for name in ("row", "c"))


def _parsed(content: bytes) -> Any:
    return etree.fromstring(content, etree.XMLParser(resolve_entities=False))


def _serialised(root: Any) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)


def _child(parent: Any, tag: str, **attributes: str) -> Any:
    return etree.SubElement(parent, f"{{{SHEET_MAIN_NS}}}{tag}", attributes)


def _column(cell: Any) -> int:
    return coordinate_to_tuple(cell.get("r"))[1]


class SheetXml:
    """Rows and columns count from 1."""

    def __init__(self, content: bytes) -> None:
        self._root = _parsed(content)
        self._rows: dict[int, Any] = {}
        number = 0
        for row in self._root.iter(_ROW):  # some programs number neither rows nor cells
            number = int(float(row.get("r", number + 1)))
            self._rows[number], previous = row, None
            for cell in row.iterchildren(_CELL):
                if cell.get("r") is None:
                    column = 1 if previous is None else _column(previous) + 1
                    cell.set("r", f"{get_column_letter(column)}{number}")
                previous = cell

    def extent(self) -> tuple[int, int]:
        """The last row's number, and the area of the rows that have cells."""
        lasts = (next(row.iterchildren(_CELL, reversed=True), None) for row in self._rows.values())
        widths = [_column(cell) for cell in lasts if cell is not None]
        return max(self._rows, default=0), len(widths) * max(widths, default=0)

    def formulas(self) -> Iterator[tuple[tuple[int, int], str | None]]:
        """Each one's place and, if its value is not stored, its text."""
        for formula in self._root.iterfind("{*}sheetData/{*}row/{*}c/{*}f"):
            cell = formula.getparent()
            has_value = cell.findtext("{*}v") or cell.get("t") == "str"
            yield coordinate_to_tuple(cell.get("r")), None if has_value else f"={formula.text}"

    def merged(self) -> list[CellRange]:
        return [
            CellRange(each.get("ref")) for each in self._root.iterfind("{*}mergeCells/{*}mergeCell")
        ]

    def put(self, number: int, texts: Mapping[int, str], like: int | None = None) -> None:
        """As text, whatever it starts with. New cells get the style of the column ``like``."""
        if (row := self._rows.get(number)) is None or not texts:
            return
        row.attrib.pop("spans", None)
        cells = {_column(cell): cell for cell in row.iterchildren(_CELL)}
        for column, text in texts.items():
            style = cells.get(like or column, {}).get("s")
            cell = _child(row, "c", r=f"{get_column_letter(column)}{number}", t="inlineStr")
            cell.attrib.update({"s": style} if style else {})
            words = _child(_child(cell, "is"), "t", **{f"{{{XML_NS}}}space": "preserve"})
            words.text, cells[column] = xml_text(text), cell
        others = [child for child in row if child.tag != _CELL]
        row[:] = [*(cells[column] for column in sorted(cells)), *others]

    def widen(self, heading: int, width: int) -> None:
        """A filter that left the new columns out would sort captions away from translations."""
        for each in self._root.iterfind("{*}autoFilter"):
            if CellRange(each.get("ref")).min_row == heading:
                _reach(each, width)
        for each in self._root.iterfind("{*}dimension"):
            _reach(each, width)

    def content(self) -> bytes:
        return _serialised(self._root)


def _reach(element: Any, column: int) -> None:
    area = CellRange(element.get("ref"))
    area.expand(right=max(0, column - area.max_col))
    element.set("ref", area.coord)


def widened_table(content: bytes, heading: int, width: int, names: Mapping[int, str]) -> bytes:
    """An Excel table names its columns again, and Excel rejects one that its cells contradict."""
    table = _parsed(content)
    area, columns = CellRange(table.get("ref")), table.find("{*}tableColumns")
    if area.min_row != heading or table.get("headerRowCount") == "0":
        return content
    for at, column in enumerate(columns, area.min_col):
        column.set("name", names.get(at, column.get("name")))
    taken = {column.get("name").casefold() for column in columns}
    new = [name for at, name in names.items() if at > width]
    if area.max_col == width and taken.isdisjoint(name.casefold() for name in new):
        for number, name in enumerate(new, max(int(each.get("id")) for each in columns) + 1):
            _child(columns, "tableColumn", id=str(number), name=name)
        columns.set("count", str(len(columns)))
        for each in (table, *table.iterfind("{*}autoFilter")):
            _reach(each, width + len(new))
    return _serialised(table)
