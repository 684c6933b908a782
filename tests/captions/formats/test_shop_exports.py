"""translate with usual names, and with several columns."""

# ruff: noqa: F811

import pytest

from tests.helpers.echo_translator import CASES, SEAL, cases, cells_of, echo, rows_of  # noqa: F401
from tests.helpers.files import write

pytestmark = pytest.mark.quick
BOTH = ("--text-column", "Title", "--text-column", "Alt")


@pytest.mark.parametrize(
    ("text", "image"), [("caption", "file_name"), ("Text", "image_path"), ("ALT", "Bild")]
)
def test_usual_names_need_no_flag(echo, cases, text, image):
    for name, titles in (("in.txt", []), ("in.csv", []), ("in.csv", ["Captions;", ";"])):
        lines = [*titles, f"{image};{text}", "wax.jpg;a"]
        result = echo("--input", write(cases / name, *lines))
        assert (
            f'"{text}"' in result.err and f'"{image}"' in result.err and echo.pictures() == ["wax"]
        )
        assert result.out.splitlines() == [
            *titles,
            f"{lines[-2]};translation;error;notes",
            "wax.jpg;a;A;;",
        ]


def test_two_candidates_are_both_named_unless_one_is_sentence(echo, tmp_path):
    path = write(tmp_path / "in.csv", "alt,caption", "a,b")
    assert 'both "alt" and "caption"' in echo.refusal("--input", path)
    assert cells_of(echo("--input", write(path, "text,sentence", "a,b")).out)[1][2] == "B"


def test_each_of_several_columns_gets_its_own(echo, cases):
    flags = ("--text-column", "Body (HTML)", "--text-column", "image alt text")
    header, row = cells_of(echo("--input", cases / "shop.csv", *flags).out)
    assert header[5::3] == ["Body (HTML)_translation", "image alt text_translation"]
    assert row[5::3] == [row[2].upper(), SEAL.upper()] and echo.pictures() == ["wax"] * 2


@pytest.mark.parametrize("flags", [(), ("--replace",)])
def test_a_correction_belongs_to_one_column(echo, tmp_path, flags):
    lines = ["id,Title,Alt", "1,hat,hat", "2,,cap", "3,fail,"]
    words = (
        "--input",
        write(tmp_path / "in.csv", *lines),
        "--output",
        output := tmp_path / "out.csv",
    )
    assert "3 done, 0 to be checked, 1 failed" in echo(*words, *BOTH, *flags).err
    output.write_bytes(b"Mine".join(output.read_bytes().rsplit(b"HAT", 1)))
    write(tmp_path / "in.csv", lines[0], "0,new,", *lines[1:])
    (tmp_path / ".out.csv.resume").unlink()
    echo.ending = "!"
    echo(*words, *BOTH, *flags)
    ending = "" if flags else "_translation"
    found = [(row[f"Title{ending}"], row[f"Alt{ending}"]) for row in rows_of(output)]
    failed = "[NOT TRANSLATED] fail" if flags else ""
    assert found == [("NEW!", ""), ("HAT!", "Mine"), ("", "CAP!"), (failed, "")]
    assert not list(tmp_path.glob("*.old-*"))


def test_variants_with_no_title_are_left_empty_and_counted(echo, cases):
    words = ("--input", cases / "variants.csv", "--text-column", "Title")
    result, titles = echo(*words), ["RED WOOL SCARF", "", "", "BLUE COFFEE MUG"]
    assert result.status == 0 and "(2 in all; the first is line 3)" in result.err
    assert [row[4:6] for row in cells_of(result.out)[1:]] == [[title, ""] for title in titles]
    assert [row[1] for row in cells_of(echo(*words, "--replace").out)[1:]] == titles
    path = write(cases / "in.jsonl", {"id": 1, "Title": None}, {"id": 2, "Titel": "a"})
    assert 'line 2: "Title" must be text' in echo.refusal("--input", path, *words[2:])
