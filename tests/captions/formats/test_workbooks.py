"""translate with an Excel workbook."""

# ruff: noqa: F811

import re
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.table import Table
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from tests.helpers.echo_translator import SEAL, cases, echo  # noqa: F401

pytestmark = pytest.mark.quick
SHEET = "xl/worksheets/sheet1.xml"


def workbook(path, change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(path)
    return path


def parts_of(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repacked(path, change):
    parts = parts_of(path)
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, change(content) if name == SHEET else content)
    return path


def values_of(path, sheet=0, **options):
    return [list(row) for row in openpyxl.load_workbook(path, **options).worksheets[sheet].values]


def test_a_workbook_gains_three_columns_and_loses_nothing(echo, cases):
    path, output = cases / "catalogue.xlsx", cases / "out.xlsx"
    book = openpyxl.load_workbook(path)
    (chart := BarChart()).add_data(Reference(book.active, 4, 4, 4, 5))
    book.active.add_chart(chart)
    book.active.append(["Total", None, None, "=SUM(D4:D5)"])
    book.save(path)
    repacked(path, lambda xml: re.sub(rb"(D4\*2</f>)<v\s*(/>|></v>)", rb"\1<v>9</v>", xml))
    assert echo("--input", path, "--output", output).status == 0
    assert echo.pictures() == ["seal", "wax"]
    rows, none = values_of(output), [None] * 3
    assert [row[:4] for row in rows] == values_of(path)
    done = [SEAL.upper(), None, None]
    assert [row[4:] for row in rows] == [
        none,
        none,
        ["translation", "error", "notes"],
        done,
        done,
        none,
    ]
    assert values_of(output, data_only=True)[4][3] == 9
    assert parts_of(output) | {SHEET: b""} == parts_of(path) | {SHEET: b""}


def test_a_translation_is_never_a_formula(echo, cases):
    def as_text(book):
        book.active["A2"].data_type = "s"

    echo.ending = "\a"
    path = workbook(cases / "in.xlsx", as_text, a=[["alt"], ["=cmd()"]])
    for flags, place in (((), "B2"), (["--replace"], "A2")):
        echo("--input", path, "--output", cases / "out.xlsx", *flags)
        cell = openpyxl.load_workbook(cases / "out.xlsx").active[place]
        assert (cell.value, cell.data_type) == ("=CMD() ", "s")


def test_formulas_are_read_by_their_values_and_never_replaced(echo, cases):
    rows = [["Caption", "image"], ["a", '="seal"&".jpg"'], ["=A2", "wax.jpg"]]
    words = ("--input", workbook(cases / "in.xlsx", a=rows), "--output", cases / "out.xlsx")
    assert echo(*words).err.count("does not hold its value") == 3 and not echo.asked
    assert "A3 is a formula" in echo.refusal(*words, "--replace")


def test_sheets_titles_and_merged_cells(echo, cases):
    def merge(book):
        book["b"].merge_cells("A2:A3")

    path = workbook(
        cases / "in.xlsx",
        merge,
        legend=[["Caption", "what is said"], ["Photo", "its file"]],
        a=[["Captions"], ["Exported", "today"], [], ["Caption", "Photo"], ["a", "seal.jpg"]],
        b=[["image", "caption"], ["wax.jpg", "b"], [None, "c"], [None, 7]],
    )
    result = echo("--input", path, "--output", cases / "out.xlsx")
    assert echo.pictures() == ["seal", "wax", "wax", None] and "are read: a, b." in result.err
    assert [row[2] for row in values_of(cases / "out.xlsx", 2)] == ["translation", "B", "C", "7"]
    assert values_of(cases / "out.xlsx", 0) == values_of(path, 0)
    assert echo("--input", path, "--sheet", "A").status == 0 and echo.pictures() == ["seal"]
    assert "There are: legend, a, b" in echo.refusal("--input", path, "--sheet", "c")


def test_cells_with_no_numbers_keep_their_places(echo, cases):
    path = workbook(cases / "in.xlsx", a=[["image", "text"], ["wax.jpg", "a"]])
    repacked(path, lambda xml: re.sub(rb' r="\w+"', b"", xml).replace(b"A1:B2", b"A1"))
    echo("--input", path, "--output", cases / "out.xlsx")
    assert values_of(cases / "out.xlsx")[1][:3] == ["wax.jpg", "a", "A"]


def test_sorting_in_excel_will_move_the_translations_too(echo, cases):
    def add(book):
        book["a"].auto_filter.ref = "A1:B2"
        book["b"].add_table(Table(displayName="Things", ref="A1:B2"))

    rows = [["text", "notes"], ["a", "mine"]]
    echo(
        "--input", workbook(cases / "in.xlsx", add, a=rows, b=rows), "--output", cases / "out.xlsx"
    )
    book = openpyxl.load_workbook(cases / "out.xlsx")
    table, names = (
        book["b"].tables["Things"],
        ["text", "old_notes", "translation", "error", "notes"],
    )
    assert book["a"].auto_filter.ref == table.ref == table.autoFilter.ref == "A1:E2"
    assert table.column_names == values_of(cases / "out.xlsx", 1)[0] == names


@pytest.mark.parametrize(
    ("own", "kept", "flags"),
    [
        (["Notes"], ["old_Notes"], ()),
        (["ERROR", "Translation"], ["old_ERROR", "old_Translation"], ()),
        (["Notes", "old_notes"], ["old_old_Notes", "old_notes"], ()),
        (["Notes"], ["old_Notes"], ("--text-column", "Notes")),
    ],
)
def test_a_table_with_our_names_in_another_case_is_widened(echo, cases, own, kept, flags):
    def add(book):
        book["a"].add_table(Table(displayName="Things", ref=book["a"].dimensions))

    formula = "=COUNTA(Things[{0}],Things[[#All],[{0}]],Others[Notes])"
    rows, sums = [["text", *own], ["a", *own]], [[formula.format(own[0])]]
    path, output = workbook(cases / "in.xlsx", add, a=rows, b=sums), cases / "out.xlsx"
    assert echo("--input", path, "--output", output, *flags).status == 0
    book, names = openpyxl.load_workbook(output), ["text", *kept, "translation", "error", "notes"]
    table = book["a"].tables["Things"]
    assert table.column_names == values_of(output)[0] == names
    assert table.ref == table.autoFilter.ref == book["a"].dimensions
    assert values_of(output, 1) == [[formula.format(kept[0])]]
    book["a"].cell(2, len(own) + 2, "Mine")
    book.save(output)
    assert "kept as corrected" in echo("--input", path, "--output", output, *flags).err
    assert values_of(output)[1][: len(own) + 2] == ["a", *own, "Mine"]


def test_a_table_that_cannot_be_widened_is_named(echo, cases):
    def add(book):
        book["a"].add_table(Table(displayName="Things", ref="A1:B2"))
        book["a"].add_table(Table(displayName="Rates", ref="D1:D2"))

    path = workbook(cases / "in.xlsx", add, a=[["text", "id", None, "rate"], ["a", 1, None, 2]])
    result = echo("--input", path, "--output", cases / "out.xlsx")
    assert 'outside the table "Things"' in result.err
    tables = openpyxl.load_workbook(cases / "out.xlsx").active.tables
    assert tables.items() == [("Things", "A1:B2"), ("Rates", "D1:D2")]


RAISED, LOWERED = InlineFont(vertAlign="superscript"), InlineFont(vertAlign="subscript")
FORMATTED = {
    "for $40¹": ["for $40", TextBlock(RAISED, "1")],
    "20 m² of H₂O": ["20 m", TextBlock(RAISED, "2"), " of H", TextBlock(LOWERED, "2"), "O"],
    "the 1st Acme™ hatᵃ": [
        *("the 1", TextBlock(RAISED, "st"), " Acme", TextBlock(RAISED, "TM")),
        *(" hat", TextBlock(RAISED, "a")),
    ],
    "now ~~50~~ 40": ["now ", TextBlock(InlineFont(strike=True), "50"), "40"],
    "size 40": ["size 4", TextBlock(InlineFont(b=True), "0")],
}


def with_shared_strings(path):
    """As Excel stores text. openpyxl puts it into the cells."""
    parts, strings = parts_of(path), []

    def shared(cell):
        strings.append(b"<si>%b</si>" % cell[1])
        return b't="s"><v>%d</v>' % (len(strings) - 1)

    parts[SHEET] = re.sub(rb't="inlineStr"><is>(.*?)</is>', shared, parts[SHEET])
    table = b'<sst xmlns="%b">%b</sst>' % (SHEET_MAIN_NS.encode(), b"".join(strings))
    entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'
    parts["xl/sharedStrings.xml"] = table
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(b"</Types>", entry.encode())
    assert strings
    with ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("stored", [lambda path: path, with_shared_strings], ids=["own", "shared"])
def test_raised_lowered_and_struck_parts_do_not_join_their_neighbours(echo, cases, stored):
    rows = [["caption"], *([CellRichText(parts)] for parts in FORMATTED.values())]
    echo("--input", stored(workbook(cases / "in.xlsx", a=rows)))
    echo("--input", cases / "footnote.xlsx")
    assert [request.sentence for request in echo.asked] == [*FORMATTED, "A wool scarf for $40¹"]


@pytest.mark.parametrize(("flags", "column"), [((), "E"), (("--replace",), "B")])
def test_a_correction_stays_and_the_edited_workbook_is_kept(echo, cases, flags, column):
    words = ("--input", cases / "catalogue.xlsx", "--output", output := cases / "out.xlsx", *flags)
    echo(*words)
    book = openpyxl.load_workbook(output)
    book.active[f"{column}5"], book["Other"]["A2"] = "Mine", "my note"
    book.save(output)
    for echo.ending in ("1", "2"):
        echo(*words)
    sheet = openpyxl.load_workbook(output).active
    assert [sheet[f"{column}{row}"].value for row in (4, 5)] == [f"{SEAL.upper()}2", "Mine"]
    (copy,) = cases.glob("*.old-*")
    assert values_of(copy, 1)[1] == ["my note"]


def test_what_is_no_sound_workbook_is_refused(echo, cases):
    path = workbook(cases / "in.xlsx", a=[["Name", "Bild"], ["a", "seal.jpg"]])
    assert "There are: Name, Bild" in echo.refusal("--input", path)
    repacked(path, lambda xml: xml.replace(b"<sheetData>", b"<sheetData>" + b" " * 2**24))
    assert "unpacks to 16 MiB" in echo.refusal("--input", path)
    far = [["text"], *[{"A": "a"}] * 1300, {"XFD": "b"}]
    assert "20 million cells" in echo.refusal("--input", workbook(path, a=far))
    path.write_bytes(b"\xd0\xcf\x11\xe0")
    assert "has a password" in echo.refusal("--input", path)
    path.write_text("sentence\na\n")
    assert "does not open as a workbook" in echo.refusal("--input", path)
