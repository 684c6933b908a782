"""What translate reads from a row, what it adds, and that it alters nothing of the user's."""

# ruff: noqa: F811

import csv
import io
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.jobs.forms import open_form
from fairseq_mmt.common.errors import JobNote
from tests.helpers.echo_translator import cells_of, echo, rewritten, rows_of  # noqa: F401
from tests.helpers.files import records_of, write

pytestmark = pytest.mark.quick
SEAL = "They checked the seal."


def piped(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))


def test_notes_go_into_their_rows_and_the_last_line_counts_them(echo, tmp_path):
    general = JobNote("this engine knows no Sie")
    echo.notes = lambda request: (general, *("=look", "again") * ("odd" in request.sentence))
    path = write(tmp_path / "in.csv", "sentence,notes", "fine,mine", "odd,", ",", "fail,", "good,")
    result = echo("--input", path, "--output", tmp_path / "out.csv", "--batch-size", 1)
    rows = rows_of(tmp_path / "out.csv")
    assert [row["notes"] for row in rows] == ["", "'=look; again", "", "", ""]
    assert rows[0]["old_notes"] == "mine" and result.err.count(general) == 1
    assert result.err.splitlines()[-1] == "4 rows: 2 done, 1 to be checked, 1 failed"
    assert result.status == 1
    result = echo("--input", write(tmp_path / "in.jsonl", {"sentence": "odd"}, {"sentence": "a"}))
    assert [each["notes"] for each in records_of(result.out)] == [["=look", "again"], []]
    result = echo("--input", write(tmp_path / "in.txt", "fine", "odd"))
    assert (result.status, result.out) == (0, "FINE\nODD\n") and "line 2: again" in result.err


def test_a_job_with_no_photographs_says_so_once(echo, tmp_path):
    note = "there is no photograph, so the sentence is translated without one"
    echo.notes = lambda request: (note,) * (request.image is None)
    result = echo("--input", write(tmp_path / "in.txt", "a", "b"))
    assert result.err.count(note) == 1 and "2 done, 0 to be checked" in result.err
    result = echo("--input", write(tmp_path / "in.csv", "sentence,image", "a,", "b,b.png"))
    assert "1 done, 1 to be checked" in result.err


def test_each_row_has_its_own_wishes_and_a_changed_one_is_translated_again(echo, tmp_path):
    flags = ("--gender-column", "who", "--formality-column", "Tone", "--output", tmp_path / "out")
    path = write(tmp_path / "in.csv", "sentence,Who,tone", "a, F ,", "a,,du", "fail,,")
    echo("--input", path, *flags)
    assert [(each.gender, each.formality) for each in echo.asked[:2]] == [("F", None), (None, "du")]
    echo.asked.clear()
    echo("--input", write(path, "sentence,Who,tone", "a,m,", "a,,du"), *flags)
    assert [each.gender for each in echo.asked] == ["m"]
    lines = write(tmp_path / "in.jsonl", {"sentence": "a", "who": "male"}, {"sentence": "b"})
    assert echo("--input", lines, *flags[:2]).status == 0
    assert [each.gender for each in echo.asked[1:]] == ["male", None]
    for source in (path, lines):
        result = echo("--input", source, "--gender-column", "sex")
        assert result.status == 1 and '"sex"' in result.err and "--gender-column" in result.err


@pytest.mark.parametrize("key", ["img", "file_name", "Image Src", "Bild"])
def test_the_photograph_is_found_under_any_name(echo, tmp_path, key):
    photo = write(tmp_path / "seal.jpg")
    lines = write(tmp_path / "in.jsonl", *[{"sentence": SEAL, key: "Seal.JPG"}] * 2)
    table = write(tmp_path / "in.csv", f"{key},sentence", f",{SEAL}", f"seal.jpg,{SEAL}")
    for path in (lines, table):
        assert echo("--input", path).err.count(f'"{key}"') == 1
    assert [each.image for each in echo.asked] == [photo, photo, None, photo]


def test_photographs_that_cannot_be_used_are_named(echo, tmp_path, monkeypatch):
    write(tmp_path / "a.jpg"), write(tmp_path / "b.jpg")
    for value in ("gone.jpg", ["a.jpg"], [{"path": "a.jpg"}, {"path": "b.jpg"}]):
        result = echo("--input", write(tmp_path / "in.jsonl", *[{"text": "a", "media": value}] * 2))
        assert result.status == 0 and result.err.count('"media" seems to name them') == 1
    for path in (
        write(tmp_path / "in.jsonl", {"sentence": "a", "large": "a.jpg", "small": "b.jpg"}),
        write(tmp_path / "in.csv", "sentence,large,small", "a,a.jpg,b.jpg"),
    ):
        result = echo("--input", path)
        assert result.status == 1 and 'both "large" and "small"' in result.err
        assert echo("--input", path, "--image-column", "small").status == 0
        assert echo("--input", path, "--image-column", "smal").status == 1
    echo.asked.clear()
    piped(monkeypatch, '{"sentence": "a", "image": null, "img": "a.jpg", "file": "in.csv"}\n')
    assert echo("--images", tmp_path).status == 0 and echo.asked[0].image == tmp_path / "a.jpg"


@pytest.mark.parametrize(
    "lines",
    [
        ['"Winter is here, says the keeper\ta', "They checked.\tb", 'A letter of 9" wide\tb'],
        ['"Winter is here\ta', "They checked.\tb", 'A letter of 9"\tb'],
        ['"Winter is here\ta', 'A letter\tof 9"'],
        ['"Winter" is here\ta', '"Quoted whole"\tb', '"Open\tand shut"'],
    ],
)
def test_stray_quotation_marks_in_tsv_are_text(echo, tmp_path, lines):
    result = echo("--input", write(tmp_path / "in.tsv", "sentence\tid", *lines))
    expected = [f"{line}\t{line.partition(chr(9))[0].upper()}\t\t" for line in lines]
    assert result.status == 0 and result.out.splitlines()[1:] == expected


CELL = st.text('a" ', max_size=4)


@given(st.lists(st.tuples(CELL, CELL, CELL), min_size=1, max_size=5))
def test_no_tsv_without_quoting_loses_a_row_or_a_character(tmp_path_factory, rows):
    lines = ["\t".join(row) for row in [("id", "sentence", "image"), ("0", 'a 9" tile', ""), *rows]]
    lines.append("last\trow\t")
    folder = tmp_path_factory.getbasetemp()
    _, written = rewritten(folder, "in.tsv", "\n".join(lines), lambda row: '"b')
    for line, output in zip(lines[1:], written.splitlines()[1:], strict=True):
        assert output == line + ('\t"b\t\t' if line.strip() else "\t" * 3)
    again = [
        row.fields for row in open_form(folder / "out-in.tsv", Columns(None, None, folder)).rows()
    ]
    rows = [row for row in rows if "".join(row).strip()]
    assert [(row["id"], row["sentence"], row["image"]) for row in again[1:-1]] == rows


def test_the_user_s_cells_come_back_as_they_were_and_ours_are_no_formulas(echo, tmp_path):
    lines = ['=id,"price",phone,sentence', "-A7,=B1*2, +49 30 ,=größe", '"007","@a ""b""",\t,x']
    path, output = write(tmp_path / "in.csv", *lines), tmp_path / "out.csv"
    echo("--input", path, "--output", output)
    added = [",translation,error,notes", ",'=GRÖSSE,,", ",X,,"]
    expected = "".join(f"{own}{more}\n" for own, more in zip(lines, added, strict=True))
    assert output.read_bytes() == expected.encode("utf-8-sig")  # with the mark that Excel needs
    assert records_of(echo("--input", path, "--json").out)[0]["phone"] == " +49 30 "


def test_a_table_printed_into_a_file_has_excel_s_mark(echo, tmp_path, monkeypatch):
    path = write(tmp_path / "in.csv", "sentence,image", "ä,")
    assert echo("--input", path).out.startswith("sentence")
    with (tmp_path / "out.csv").open("w") as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        echo("--input", path)
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfsentence")


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_the_user_s_json_values_come_back_as_they_were(echo, tmp_path, flags):
    own = '"big": 1e400, "price": 1.10, "id": 0.12345678901234567890, "s": "\\u00e9\\/", "id": -0'
    own += ', "deep": {"a":[1E2]}, "sentence": "a", "image": "a.jpg", "region": "EU"'
    result = echo("--input", write(tmp_path / "in.jsonl", f'{{{own}, "size": "XL"}}'), *flags)
    assert result.status == 0 and result.out.startswith(f"{{{own}, ")
    assert 'size": "XL"' in result.out and echo.asked[0].size is None


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a":,{}\\ é', max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('a":,}', max_size=3), inner)
    ),
    max_leaves=6,
)


@given(st.dictionaries(st.text('a":,}\\', max_size=3), VALUES), st.sampled_from(["", " ", "\t "]))
def test_any_json_object_comes_back(tmp_path_factory, fields, space):
    line = json.dumps(
        {**fields, "sentence": "a"}, separators=(f"{space},{space}", f"{space}:{space}")
    )
    _, written = rewritten(tmp_path_factory.getbasetemp(), "in.jsonl", line, lambda row: "b")
    added = {"translation": "b", "error": None, "notes": []}
    assert json.loads(written) == json.loads(line) | added


def test_a_huge_cell_is_kept_and_a_huge_caption_is_its_row_s_error(ready, tmp_path):
    huge = "many, words\n" * 20_000
    rows = [f'"{huge}",{SEAL},', f'1,"{huge}",', f"2,{SEAL},{'a' * 200_000}.png", f"3,{SEAL},"]
    result = ready.translate("--input", write(tmp_path / "in.csv", "id,sentence,image", *rows))
    limit = csv.field_size_limit(2**30)
    header, *cells = cells_of(result.out)
    csv.field_size_limit(limit)
    found = [dict(zip(header, row, strict=True)) for row in cells]
    assert [bool(row["translation"]) for row in found] == [True, False, False, True]
    assert found[0]["id"] == huge and "10,000 characters" in found[1]["error"]
    assert len(result.err) < 2000


class Endless(io.RawIOBase):
    def __init__(self, opening, repeated):
        self._next, self._repeated, self._left = opening, repeated, 2**23

    def readable(self):
        return True

    def readinto(self, buffer):
        block = self._next or self._repeated * (len(buffer) // len(self._repeated))
        buffer[: len(block)], self._next, self._left = block, b"", self._left - len(block)
        assert self._left > 0, "the input is read far past every limit"
        return len(block)


@pytest.mark.parametrize(
    ("opening", "repeated", "message"),
    [
        (b"", b"a", "line 1: a line has at most"),
        (b"fine\n", b"\0", "line 2: a line has at most"),
        (b"", b"\n", "are blank"),
        (b"fine\n", b"\n", "are blank"),
        (b"sentence,image\n", b"a,\n", "which is the limit"),
    ],
)
def test_endless_input_ends_with_its_cause(echo, tmp_path, monkeypatch, opening, repeated, message):
    monkeypatch.setattr("fairseq_mmt.common.files.MAX_TEXT_BYTES", 1000)
    for name in ("MAX_LINE_BYTES", "MAX_BLANK_LINES"):
        monkeypatch.setattr(f"fairseq_mmt.captions.formats.opening.{name}", 1000)
    for flags, expected in (((), message), (("--output", tmp_path / "out"), "error: the input")):
        monkeypatch.setattr(
            sys, "stdin", io.TextIOWrapper(io.BufferedReader(Endless(opening, repeated)))
        )
        result = echo(*flags)
        assert result.status == 1 and expected in result.err
    assert not list(tmp_path.iterdir())
