"""Puts text into a sheet's own XML.

A workbook that openpyxl saves loses its formulas' values, its shapes and much else. So openpyxl
only reads, and every part but the sheets with captions is copied byte for byte.
"""

from collections.abc import Iterator, Mapping

from lxml import etree
from lxml.etree import _Element as Element
from openpyxl.utils import coordinate_to_tuple, get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import SHEET_MAIN_NS, XML_NS

from fairseq_mmt.captions.formats.records import xml_text
from fairseq_mmt.captions.formats.rich_text import formatted_text

_ROW, _CELL = (f"{{{SHEET_MAIN_NS}}}{name}" for name in ("row", "c"))


def parsed(content: bytes) -> Element:
    return etree.fromstring(content, etree.XMLParser(resolve_entities=False))


def serialised(root: Element) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)


def child(parent: Element, tag: str, **attributes: str) -> Element:
    return etree.SubElement(parent, f"{{{SHEET_MAIN_NS}}}{tag}", attributes)


def _column(cell: Element) -> int:
    return coordinate_to_tuple(cell.get("r"))[1]


class SheetXml:
    """A worksheet's XML, read and changed by cell. Rows and columns count from 1."""

    def __init__(self, content: bytes) -> None:
        self._root = parsed(content)
        self._rows: dict[int, Element] = {}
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
        """Each formula's row and column, with its text if its value is not stored."""
        for formula in self._root.iterfind("{*}sheetData/{*}row/{*}c/{*}f"):
            cell = formula.getparent()
            has_value = cell.findtext("{*}v") or cell.get("t") == "str"
            yield coordinate_to_tuple(cell.get("r")), None if has_value else f"={formula.text}"

    def formatted_texts(self) -> Iterator[tuple[tuple[int, int], str]]:
        """The place and text of each inline string whose formats change what it says."""
        for string in self._root.iterfind("{*}sheetData/{*}row/{*}c/{*}is[{*}r]"):
            if text := formatted_text(string):
                yield coordinate_to_tuple(string.getparent().get("r")), text

    def merged(self) -> list[CellRange]:
        merges = self._root.iterfind("{*}mergeCells/{*}mergeCell")
        return [CellRange(merge.get("ref")) for merge in merges]

    def put(self, number: int, texts: Mapping[int, str], like: int | None = None) -> None:
        """Writes texts by column, never as formulas. They get the style of the column ``like``."""
        if (row := self._rows.get(number)) is None or not texts:
            return
        row.attrib.pop("spans", None)
        cells = {_column(cell): cell for cell in row.iterchildren(_CELL)}
        for column, text in texts.items():
            style = cells.get(like or column, {}).get("s")
            cell = child(row, "c", r=f"{get_column_letter(column)}{number}", t="inlineStr")
            cell.attrib.update({"s": style} if style else {})
            words = child(child(cell, "is"), "t", **{f"{{{XML_NS}}}space": "preserve"})
            words.text, cells[column] = xml_text(text), cell
        others = [element for element in row if element.tag != _CELL]
        row[:] = [*(cells[column] for column in sorted(cells)), *others]

    def widen(self, heading: int, width: int) -> None:
        """Stretches the filter over new columns, or sorting would leave translations behind."""
        for element in self._root.iterfind("{*}autoFilter"):
            if CellRange(element.get("ref")).min_row == heading:
                reach(element, width)
        for element in self._root.iterfind("{*}dimension"):
            reach(element, width)

    def content(self) -> bytes:
        return serialised(self._root)


def reach(element: Element, column: int) -> None:
    area = CellRange(element.get("ref"))
    area.expand(right=max(0, column - area.max_col))
    element.set("ref", area.coord)
