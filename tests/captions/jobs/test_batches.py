"""translate with a file: every form, bad rows, and resuming."""

import csv
import gzip
import io
import os
import sys
import time

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fairseq_mmt import Translator
from tests.helpers.commands import Started
from tests.helpers.echo_translator import cells_of, rewritten
from tests.helpers.files import records_of, write

SEAL, ANIMAL, WAX = "They checked the seal.", "Sie prüften die Robbe.", "Sie prüften das Siegel."
ROWS = [
    ["id", "Sentence", "image", "translation"],
    ["007", SEAL, "Robbe.png", "=1+1"],
    ["-8", SEAL, "gone.png", "a;b,c"],
    ["9", "", "Robbe.png", ""],
    ["10", f"Hello!\n{SEAL}", "", 'a "b"'],
]


def table(rows, delimiter=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows(rows)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "delimiter", "opening"),
    [
        ("a.csv", ",", ""),
        ("a.CSV", ";", "\ufeffsep=;\r\n"),
        ("a.tsv.gz", "\t", ""),
        ("a.txt", "\t", ""),
    ],
)
def test_a_table_keeps_its_form_and_every_good_row(ready, tmp_path, name, delimiter, opening):
    content = (opening + table([*ROWS, [""] * 4], delimiter) + "\r\n").encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    result = ready.translate("--input", tmp_path / name, "--output", tmp_path / "out")
    assert result.status == 1 and "2 rows were not translated" in result.err
    written = (tmp_path / "out").read_bytes().decode()
    assert written.startswith("\ufeff") == (delimiter != "\t")
    header, *rows = cells_of(written, delimiter)
    assert header == [*ROWS[0][:3], "old_translation", "translation", "error", "notes"]
    assert [row[:4] for row in rows] == ROWS[1:]
    assert [row[4] for row in rows] == [ANIMAL, "", "", f"Hallo!\n{WAX}"]
    assert "gone.png does not exist" in rows[1][5] and "is empty" in rows[2][5]
    assert not rows[0][5] and not rows[3][5]


def test_a_broken_row_takes_no_other_with_it(ready, tmp_path):
    lines = ("label,photo", f'"{SEAL},Robbe.png', "Well, no,Robbe.png", f"{SEAL},Robbe.png")
    path = write(tmp_path / "in.csv", *lines)
    assert 'no column is named "sentence"' in ready.translate("--input", path).err
    assert 'from "photo"' in ready.translate("--input", path, "--text-column", "label").err
    result = ready.translate("--input", path, "--text-column", "label", "--image-column", "photo")
    _, quote, ragged, good = cells_of(result.out)
    assert "quotation mark" in quote[3] and "3 cells" in ragged[3]
    assert good == [SEAL, "Robbe.png", ANIMAL, "", ""]


def test_json_lines_and_text(ready, tmp_path, monkeypatch):
    good = {"id": 1, "sentence": SEAL, "Image": "Robbe.png", "tags": ["a"]}
    path = write(tmp_path / "in.jsonl", '{"sentence": ', "", {"sentence": None}, good, "")
    result = ready.translate("--input", path)
    *bad, last = records_of(result.out)
    assert result.status == 1 and last == {
        **good,
        "translation": ANIMAL,
        "error": None,
        "notes": [],
    }
    assert [(each["translation"], bool(each["error"])) for each in bad] == [(None, True)] * 3
    detailed = records_of(ready.translate("--input", path, "--json").out)[-1]
    assert (detailed["id"], detailed["without_picture"]) == (1, WAX)
    for content, expected in (
        (f"{SEAL}\r\n\r\n".encode() + b"\xff\nHello!\n\n", f"{WAX}\n\n\nHallo!\n"),
        (
            f"sentence;image\n{SEAL};\n;x".encode(),
            f"sentence;image;translation;error;notes\n{SEAL};;{WAX};;\n",
        ),
    ):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        result = ready.translate()
        assert result.status == 1 and result.out.startswith(expected)


def test_no_input_is_replaced(ready, tmp_path):
    path, photo = write(tmp_path / "in.txt", SEAL), ready.photo("Robbe")
    assert "would replace" in ready.translate("--input", path, "--output", path).err
    assert "would replace" in ready.translate(SEAL, "--image", photo, "--draw", photo).err


def test_a_killed_job_resumes_and_redoes_only_what_changed(ready, tmp_path, monkeypatch):
    photo, output = tmp_path / "photo.png", tmp_path / "out.csv"
    photo.write_bytes(ready.photo("Robbe").read_bytes())
    os.mkfifo(tmp_path / "late.png")  # the job hangs on this row, until it is killed
    rows = [["sentence", "image"], ["Hello!", ""], [SEAL, photo], [SEAL, tmp_path / "late.png"]]
    flags = ("--input", write(tmp_path / "in.csv", table(rows)), "--output", output)
    env = {"XDG_CACHE_HOME": str(ready.folder / "cache")}
    job = Started(
        "fairseq-mmt", "translate", "en-de", *ready.flags, *flags, "--batch-size", 1, env=env
    )
    partial = tmp_path / ".out.csv.partial"
    while job.process.is_alive() and not (partial.exists() and b"Robbe" in partial.read_bytes()):
        time.sleep(0.05)
    assert "another job" in ready.translate(*flags).err
    job.process.kill()
    assert job.wait().status == -9 and not output.exists()
    (tmp_path / "late.png").unlink()
    (tmp_path / "late.png").write_bytes(photo.read_bytes())
    photo.write_bytes(ready.photo("Siegel").read_bytes())
    asked, translate_all = [], Translator.translate_all

    def watched(self, requests, *rest, **options):
        asked.extend(request.image.name for request in requests)
        return translate_all(self, requests, *rest, **options)

    monkeypatch.setattr(Translator, "translate_all", watched)
    assert ready.translate(*flags).status == 0 and asked == ["photo.png", "late.png"]
    assert [row[2] for row in cells_of(output.read_text())[1:]] == ["Hallo!", WAX, ANIMAL]
    assert [path.name for path in tmp_path.glob(".*")] == [".out.csv.written"]


CELL = st.text('ab"é,;\t|\n\r ', max_size=6).map(lambda text: f"x{text}")


@given(st.lists(st.lists(CELL, min_size=3, max_size=3), max_size=5), st.sampled_from(",;\t|"))
def test_any_table_comes_back_as_it_went_in(tmp_path_factory, rows, delimiter):
    # Such a cell can look just like whole rows between two stray quotation marks.
    spans_rows = any("\t" in cell and {"\r", "\n"} & {*cell} for row in rows for cell in row)
    assume(delimiter != "\t" or not spans_rows)
    folder = tmp_path_factory.getbasetemp()
    text = table([["id", "sentence", "image"], *rows], delimiter)
    read, written = rewritten(folder, "in.csv", text, lambda row: row.fields["id"])
    assert [(row.request.sentence, row.request.image) for row in read] == [
        (sentence, folder / image.strip()) for _, sentence, image in rows
    ]
    assert cells_of(written, delimiter)[1:] == [[*row, row[0], "", ""] for row in rows]
