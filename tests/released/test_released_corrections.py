"""The corrections, the journal and the review that version 0.2.0 stored open whole."""

# ruff: noqa: F811

import os
import shutil
from pathlib import Path

import pytest

from tests.helpers.echo_translator import echo, rows_of  # noqa: F401
from tests.helpers.files import lines_of, records_of, write
from tests.helpers.served import Shouter, running
from tests.released.make_translator import JOBS, PICTURE_TIME, TABLE, correct_last

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch):
    stored = Path(__file__).with_name("v3-translator")
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "release"))


def texts_of(path):
    if path.suffix == ".jsonl":
        return [record["translation"] for record in records_of(path.read_text())]
    if path.suffix == ".txt":
        return lines_of(path)
    return [row.get("translation", row["sentence"]) for row in rows_of(path)]


@pytest.mark.parametrize("is_corrected_again", [False, True])
@pytest.mark.parametrize("name", JOBS)
def test_an_output_keeps_its_corrections_and_the_rest_is_renewed(echo, name, is_corrected_again):
    echo.ending = "!"
    write(Path("in.csv"), TABLE[0], *reversed(TABLE[1:]))
    write(Path("in.txt"), "a hat", "a dog", "a cap")
    old, others = (b"A Siegel", ["A HAT!", "A SEAL!"])
    if name == "out.txt":
        old, others = b"A DOG", ["A CAP!"]
    if is_corrected_again:
        correct_last(Path(name), old, b"Anders")
    changed = "Anders" if is_corrected_again else "A DOG!" if name == "out.txt" else "A SEAL!"
    expected = ["Ein Hut", *others[:-1], changed, others[-1]]
    for _ in range(2):
        result = echo(*JOBS[name], "--output", name)
        assert result.status == 0 and texts_of(Path(name)) == expected
    assert not list(Path().glob("*.old-*"))


def test_an_output_s_translations_outlast_their_pictures(echo):
    os.remove("seal.png")
    echo.translate_all = Shouter().translate_all
    assert echo("--input", "in.csv", "--output", "out.csv").status == 1
    assert texts_of(Path("out.csv")) == ["A Robbe", "A Siegel", "A HAT", "Ein Hut"]


def test_a_stopped_job_translates_nothing_again(echo):
    for picture in Path().glob("*.png"):
        os.utime(picture, (PICTURE_TIME, PICTURE_TIME))
    assert echo("--input", "in.csv", "--output", "stopped.csv").status == 0 and not echo.asked
    assert texts_of(Path("stopped.csv")) == ["A Robbe", "A Siegel", "A HAT", "A HAT"]


def test_a_review_has_its_edits_and_what_was_set_aside():
    with running(Path("reviews"), Shouter()) as client:
        review = client.review()
        assert [(row["text"], row["is_accepted"], row["is_edited"]) for row in review.rows()] == [
            ("Eine Robbe", True, True),
            ("A Siegel", True, False),
            (None, False, False),
            ("Ein Hut", False, True),
        ]
        assert [row["text"] for row in review.state()["set_aside"]] == ["Eine Kappe"]
        review.upload({"in.csv": "id,sentence,image,price\n5,a cap,,9\n4,a hat,,9\n3,a hat,,9"})
        assert review.texts() == ["Eine Kappe", "Ein Hut", "A HAT"]
