"""Translating again over an output that the user has corrected."""

# ruff: noqa: F811

import gzip
import json
import shutil

import pytest

from fairseq_mmt import InputError
from tests.helpers.echo_translator import CASES, echo, rows_of  # noqa: F401
from tests.helpers.files import lines_of, records_of, write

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


def test_corrections_that_cannot_be_read_stop_the_job(echo, table):
    _, output, flags = table
    content = output.read_text("utf-8-sig").replace("CAP", "Mütze").encode("cp1252")
    output.write_bytes(content)
    assert "CSV UTF-8" in echo(*flags).err and output.read_bytes() == content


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


def translations(path):
    return [row["translation"] for row in rows_of(path)]


@pytest.fixture
def shop(echo, tmp_path):
    """Gives the flags for two rows of one caption. A row fails if its picture is missing."""
    translate_all = echo.translate_all

    def with_pictures(requests, *rest, **options):
        for request, made in zip(requests, translate_all(requests, *rest, **options), strict=True):
            is_missing = request.image and not request.image.exists()
            yield InputError(f"{request.image} does not exist.") if is_missing else made

    echo.translate_all = with_pictures
    (tmp_path / "photos").mkdir()
    for name in ("seal.jpg", "wax.jpg"):
        shutil.copy(CASES / name, tmp_path / "photos")

    def flags(column="image", folder="photos"):
        rows = (f"a seal,{folder}/seal.jpg", f"a seal,{folder}/wax.jpg")
        path = write(tmp_path / "in.csv", f"sentence,{column}", *rows)
        return "--input", path, "--output", tmp_path / "out.csv"

    return flags


@pytest.mark.parametrize("more", [(), ("--replace",)])
@pytest.mark.parametrize("column", ["image", "file_name"])
def test_finished_translations_outlast_their_pictures_folder(echo, shop, tmp_path, column, more):
    flags, output = (*shop(column), *more), tmp_path / "out.csv"
    key = "sentence" if more else "translation"
    echo(*flags)
    correct(output, "A SEAL", "Eine Robbe")
    (tmp_path / "photos").rename(tmp_path / "moved")
    echo.ending = "!"
    for _ in range(2):
        result = echo(*flags)
        assert [row[key] for row in rows_of(output)] == ["Eine Robbe", "A SEAL"]
        assert result.status == 1 and "The earlier translation is kept" in result.err
    (tmp_path / "moved").rename(tmp_path / "photos")
    assert echo(*flags).status == 0 and not copies(tmp_path)
    assert [row[key] for row in rows_of(output)] == ["Eine Robbe", "A SEAL!"]


@pytest.mark.parametrize("is_table_first", [False, True])
def test_a_correction_follows_its_picture_to_another_name(echo, shop, tmp_path, is_table_first):
    echo(*shop())
    correct(tmp_path / "out.csv", "A SEAL", "Eine Robbe")
    if is_table_first:
        assert "kept as out.old-1.csv" in echo(*shop(folder="moved")).err
    (tmp_path / "photos").rename(tmp_path / "moved")
    assert echo(*shop(folder="moved")).status == 0
    assert translations(tmp_path / "out.csv") == ["Eine Robbe", "A SEAL"]


def test_translations_of_captions_that_now_fail_are_kept_in_a_copy(echo, shop, tmp_path):
    echo(*shop())
    assert "kept as out.old-1.csv" in echo(*shop(folder="mistyped")).err
    assert translations(tmp_path / "out.old-1.csv") == ["A SEAL"] * 2


def test_a_correction_beside_a_replaced_picture_has_a_note_until_that_is_deleted(
    echo, shop, tmp_path
):
    flags, output, note = shop(), tmp_path / "out.csv", "the picture has changed since this was"
    echo(*flags)
    correct(output, "A SEAL", "Eine Robbe")
    shutil.copy(CASES / "wax.jpg", tmp_path / "photos/seal.jpg")
    for _ in range(2):
        assert "1 to be checked" in echo(*flags).err and note in rows_of(output)[0]["notes"]
    correct(output, f"{note} reviewed", "")
    assert "0 to be checked" in echo(*flags).err and translations(output)[0] == "Eine Robbe"


def test_a_job_resumes_after_its_pictures_have_moved(echo, shop, tmp_path):
    path = write(tmp_path / "in.csv", "sentence,image", "a seal,seal.jpg", "fail,")
    flags = ("--input", path, "--output", tmp_path / "out.jsonl", "--json", "--images")
    echo(*flags, tmp_path / "photos")
    echo.asked.clear()
    echo(*flags, (tmp_path / "photos").rename(tmp_path / "moved"))
    assert [request.sentence for request in echo.asked] == ["fail"]


def test_a_correction_comes_back_with_its_row_and_goes_into_another_form(echo, table, tmp_path):
    path, output, flags = table
    correct(output, "CAP", "Kappe")
    lines = lines_of(path)
    write(path, *lines[:2])
    assert "no longer has the row of 1" in echo(*flags).err
    write(path, *lines)
    assert echo(*flags).status == 0 and translations(output) == ["HAT", "Kappe", "HAT"]
    echo(*flags, "--replace")
    assert [row["sentence"] for row in rows_of(output)] == ["HAT", "Kappe", "HAT"]
    assert len(copies(tmp_path)) == 1


def test_a_correction_never_goes_to_another_column(echo, tmp_path):
    flags = ("--input", write(tmp_path / "in.csv", "title,body", "hat,cap"))
    flags += ("--output", tmp_path / "out.csv")
    echo(*flags, "--text-column", "title")
    correct(tmp_path / "out.csv", "HAT", "Hut")
    assert "kept as out.old-1.csv" in echo(*flags, "--text-column", "body").err
    assert translations(tmp_path / "out.csv") == ["CAP"]


DOG, CAT, COW = "a dog runs on grass", "one cat sleeps", "the cow eats hay"


@pytest.mark.parametrize("form", ["txt", "csv"])
@pytest.mark.parametrize(
    ("captions", "corrected", "carried"),
    [
        ([DOG, CAT], {DOG: "THE DOG RUNS ON GRASS"}, True),
        ([DOG, CAT], {DOG: "ZWEI HUNDE"}, False),
        ([COW, DOG, CAT], {DOG: "SOME DOG RUNS ON GRASS", CAT: "A CAT SLEEPS"}, True),
        ([DOG, CAT, COW], {DOG: "ZWEI HUNDE", COW: "EINE KUH"}, False),
    ],
)
def test_a_corrected_and_sorted_output_with_no_captions_confuses_no_rows(
    echo, tmp_path, form, captions, corrected, carried
):
    header = ["sentence"] * (form == "csv")
    flags = ("--input", write(tmp_path / f"in.{form}", *header, *captions), "--replace")
    flags += ("--output", output := tmp_path / f"out.{form}")
    echo(*flags)
    lines = [corrected.get(caption, caption.upper()) for caption in captions]
    write(output, *header, *sorted(lines))
    result = echo(*flags)
    expected = lines if carried else [caption.upper() for caption in captions]
    assert result.status == 0 and lines_of(output) == header + expected
    assert f"kept as out.old-1.{form}" in result.err
    assert lines_of(tmp_path / f"out.old-1.{form}") == header + sorted(lines)


@pytest.mark.parametrize("lines", [["A", "new", "B", "C"], ["A", "new"], ["B", "C", "new"]])
def test_a_line_that_may_be_of_any_row_goes_to_none(echo, tmp_path, lines):
    flags = ("--input", write(tmp_path / "in.txt", "a", "b", "c"), "--output", tmp_path / "out.txt")
    echo(*flags)
    write(tmp_path / "out.txt", *lines)
    assert "kept as out.old-1.txt" in echo(*flags).err
    assert lines_of(tmp_path / "out.txt") == ["A", "B", "C"]


def test_lines_that_are_rewritten_stay_in_their_places_if_no_sort_explains_them(echo, tmp_path):
    path = write(tmp_path / "in.txt", DOG, "b", "c", "a", COW)
    flags = ("--input", path, "--output", tmp_path / "out.txt")
    echo(*flags)
    write(tmp_path / "out.txt", *(lines := ["Ein Hund", "B", "C", "A", "Eine Kuh"]))
    assert "2 rows kept" in echo(*flags).err and lines_of(tmp_path / "out.txt") == lines
    assert not copies(tmp_path)


def test_a_column_that_was_sorted_without_its_rows_is_no_correction(echo, tmp_path):
    flags = ("--input", write(tmp_path / "in.csv", "sentence", COW, DOG, CAT))
    flags += ("--output", output := tmp_path / "out.csv")
    echo(*flags)
    texts = [DOG.upper(), CAT.upper(), "THE COW EATS STRAW"]
    write(output, "sentence,translation", *map(",".join, zip((COW, DOG, CAT), texts, strict=True)))
    assert "kept as out.old-1.csv" in echo(*flags).err
    assert translations(output) == [texts[2], texts[0], texts[1]]


def test_replace_marks_a_caption_that_failed(echo, tmp_path):
    path = write(tmp_path / "in.jsonl", {"captions": ["a hat", "fail"]}, {"captions": "fail too"})
    flags = ("--input", path, "--output", tmp_path / "out.jsonl", "--replace")
    for _ in range(2):
        result = echo(*flags)
        assert result.status == 1 and "kept" not in result.err
        assert records_of((tmp_path / "out.jsonl").read_text()) == [
            {"captions": ["A HAT", "[NOT TRANSLATED] fail"]},
            {"captions": "[NOT TRANSLATED] fail too"},
        ]


def test_half_a_character_in_a_correction_does_no_harm(echo, tmp_path):
    flags = ("--input", write(tmp_path / "in.jsonl", {"sentence": "hat"}))
    flags += ("--output", output := tmp_path / "out.jsonl")
    echo(*flags)
    correct(output, "HAT", "Hut \\ud83c")
    for _ in range(2):
        assert echo(*flags).status == 0 and "Hut \\ud83c" in output.read_text()


def test_the_record_is_as_private_as_the_output(echo, table, tmp_path):
    _, output, flags = table
    output.chmod(0o600)
    echo(*flags)
    assert (tmp_path / ".out.csv.written").stat().st_mode & 0o777 == 0o600
