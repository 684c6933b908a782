"""Translating again over an output that the user has corrected."""

# ruff: noqa: F811

import gzip
import json

import pytest
from echo_translator import echo, rows_of  # noqa: F401
from files import lines_of, records_of, write

pytestmark = pytest.mark.quick


def correct(path, old, new):
    is_packed = path.suffix == ".gz"
    content = gzip.decompress(path.read_bytes()) if is_packed else path.read_bytes()
    assert old.encode() in content
    content = content.replace(old.encode(), new.encode(), 1)
    path.write_bytes(gzip.compress(content) if is_packed else content)


def copies(folder):
    return sorted(folder.glob("*.old-*"))


@pytest.fixture
def table(echo, tmp_path):
    path = write(tmp_path / "in.csv", "id,sentence,image", "01,hat,", "02,cap,", "03,hat,")
    flags = ("--input", path, "--output", tmp_path / "out.csv")
    echo(*flags)
    return path, tmp_path / "out.csv", flags


@pytest.mark.parametrize(
    ("name", "lines", "flags"),
    [
        ("csv", ["sentence,image", "hat,", "cap,"], ()),
        ("csv", ["sentence,image", "hat,", "cap,"], ("--json",)),
        ("tsv.gz", ["sentence\tid", 'hat\t9" wide', "cap\t"], ()),
        ("jsonl", [{"sentence": "hat"}, {"sentence": "cap"}], ()),
        ("jsonl", [{"text": "hat", "size": "XL"}, {"text": "cap"}], ("--json",)),
        ("txt", ["hat", "cap"], ()),
    ],
)
def test_a_correction_stays_for_good_and_the_rest_is_renewed(echo, tmp_path, name, lines, flags):
    path, output = write(tmp_path / f"in.{name[:3]}", *lines), tmp_path / f"out.{name}"
    for ending in ("", "1", "2"):
        echo.ending = ending
        result = echo("--input", path, "--output", output, *flags)
        if not ending:
            correct(output, "HAT", "-Mütze")
    text = (gzip.decompress if name.endswith("gz") else bytes)(output.read_bytes()).decode()
    assert "-Mütze" in text and "'" not in text and "HAT" not in text and "CAP2" in text
    assert "2 done" in result.err and "1 row kept as corrected" in result.err
    assert not copies(tmp_path)


def test_corrections_follow_their_rows_through_sorting_and_new_rows(echo, table, tmp_path):
    path, output, flags = table
    header = "id;sentence;image;translation;error;notes\r"
    write(output, header, "03;hat;;Mütze;;\r", "02;cap;;;;\r", "01;hat;;HAT;;\r")
    write(path, "id,sentence,image", "00,hat,", "01,hat,", "02,cap,", "03,hat,")
    echo.ending = "!"
    assert echo(*flags).status == 0 and not copies(tmp_path)
    assert [row["translation"] for row in rows_of(output)] == ["HAT!", "HAT!", "CAP!", "Mütze"]


def test_corrections_survive_a_spreadsheet_that_alters_other_cells(echo, table):
    _, output, flags = table
    write(output, "id,sentence,image,translation", "1,hat,,HAT", "2,cap,,CAP", "3,hat,,Mütze")
    echo(*flags)
    assert [row["translation"] for row in rows_of(output)] == ["HAT", "CAP", "Mütze"]


def test_a_failed_row_that_the_user_filled_in_is_done(echo, tmp_path):
    flags = (
        "--input",
        write(tmp_path / "in.jsonl", {"sentence": "fail"}),
        "--output",
        tmp_path / "o",
    )
    assert echo(*flags).status == 1
    correct(tmp_path / "o", '"translation": null', '"translation": "Fehler"')
    assert echo(*flags).status == 0
    found = json.loads((tmp_path / "o").read_text())
    assert (found["translation"], found["error"]) == ("Fehler", None)


@pytest.mark.parametrize("case", ["caption", "language", "column", "note", "meanwhile"])
def test_what_cannot_be_carried_over_is_kept_in_a_copy(echo, table, tmp_path, case):
    path, output, flags = table
    changes = {"column": ("notes\n01,hat,,HAT,,", "notes,by\n01,hat,,HAT,,,Mütze")}
    changes["note"] = ("CAP,,", "CAP,,Mütze?")
    if case == "meanwhile":
        echo.notes = lambda request: write(output, "Mütze") and ()
    else:
        correct(output, *changes.get(case, ("CAP", "Mütze")))
    if case == "caption":
        correct(path, "cap", "bottle cap")
    result = echo(*flags, pair="en-fr" if case == "language" else "en-de")
    (copy,) = copies(tmp_path)
    assert "Mütze" in copy.read_text() and "Mütze" not in output.read_text()
    assert result.status == 0 and "kept as out.old-1.csv" in result.err


def test_an_untouched_output_is_simply_replaced(echo, table, tmp_path):
    _, output, _ = table
    echo("--input", write(tmp_path / "other.txt", "dog"), "--output", output, pair="en-fr")
    assert lines_of(output) == ["DOG"] and not copies(tmp_path)


def test_corrections_that_cannot_be_read_stop_the_job(echo, table, tmp_path):
    _, output, flags = table
    content = output.read_text("utf-8-sig").replace("CAP", "Mütze").encode("cp1252")
    output.write_bytes(content)
    assert "CSV UTF-8" in echo(*flags).err and output.read_bytes() == content
    flags = ("--input", write(tmp_path / "in.txt", "a", "b", "c"), "--output", tmp_path / "out.txt")
    echo(*flags)
    for lines in (["A", "new", "B", "C"], ["A", "C"], ["B", "C", "new"]):
        write(tmp_path / "out.txt", *lines)
        assert echo(*flags).status == 1 and lines_of(tmp_path / "out.txt") == lines


def test_an_output_with_no_record_keeps_what_differs(echo, tmp_path):
    path = write(tmp_path / "in.jsonl", {"sentence": "hat"}, {"sentence": "cap"})
    rows = [
        {"sentence": s, "translation": t, "error": None}
        for s, t in (("hat", "Hut"), ("cap", "CAP"))
    ]
    result = echo("--input", path, "--output", write(tmp_path / "out.jsonl", *rows))
    hat, cap = records_of((tmp_path / "out.jsonl").read_text())
    assert hat["translation"] == "Hut" and "HAT" in hat["notes"][0] and not cap["notes"]
    assert "1 done, 1 to be checked" in result.err
