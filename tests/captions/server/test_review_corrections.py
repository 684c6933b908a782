"""Corrections pass between the review page, its downloads and the table job."""

# ruff: noqa: F811

import csv
import io
import shutil

import openpyxl
import pytest

from tests.helpers.echo_translator import CASES, echo, rows_of  # noqa: F401
from tests.helpers.served import SEAL, WAX, client, running, shared, shouter  # noqa: F401

pytestmark = pytest.mark.quick
PICTURES = {"seal.png": SEAL, "wax.png": WAX}
TABLE = "id,sentence,image,notes\n1,a seal,seal.png,x\n2,a seal,wax.png,\n3,odd,,\n4,odd,,\n"


def marks(review):
    return [(row["is_edited"], row["is_accepted"]) for row in review.rows()]


def text_of(response):
    return response.content.decode("utf-8-sig")


def table_of(response):
    return list(csv.DictReader(io.StringIO(text_of(response), newline="")))


@pytest.fixture
def review(client):
    """Its first row is corrected, its third only accepted, and its fourth a formula's text."""
    review = client.review({"a.csv": TABLE, **PICTURES})
    first, _, third, fourth = review.rows()
    review.edit(first, "Eine Robbe", is_accepted=True)
    review.edit(third, "ODD", is_accepted=True)
    review.edit(fourth, "=ungerade")
    return review


@pytest.mark.parametrize("is_new_review", [False, True])
def test_a_download_opens_as_it_was_and_comes_back_the_same(client, review, is_new_review):
    download = text_of(review.result())
    if is_new_review:
        review = client.review({"a.de.csv": download, **PICTURES})
    else:
        review.upload({"a.de.csv": download}, input="a.de.csv")
    assert review.texts() == ["Eine Robbe", "A Siegel", "ODD", "=ungerade"]
    assert marks(review) == [(True, True), (False, False), (False, True), (True, False)]
    assert not any(row["doubt"] for row in review.rows())
    again = review.result()
    assert text_of(again) == download and '"a.de.csv"' in again.headers["content-disposition"]


def test_a_download_from_elsewhere_keeps_what_differs_with_a_note(client, review):
    download = text_of(review.result())
    client.send("DELETE", review.path)
    review = client.review({"a.de.csv": download, **PICTURES})
    assert review.texts() == ["Eine Robbe", "A Siegel", "ODD", "=ungerade"]
    assert [row["is_edited"] for row in review.rows()] == [True, False, False, True]
    assert "A Robbe" in review.rows()[0]["doubt"] and review.rows()[1]["text"] is None


@pytest.mark.parametrize("column", ["image", "file_name"])
def test_a_download_without_its_pictures_keeps_its_translations(client, column):
    table = f"sentence,{column}\na seal,seal.png\na seal,wax.png\n"
    review = client.review({"a.csv": table, **PICTURES})
    review.edit(review.rows()[1], "Ein Siegel")
    review = client.review({"a.de.csv": text_of(review.result())})
    assert review.texts() == ["A Robbe", "Ein Siegel"] and review.rows()[0]["made"]["error"]
    assert [row["translation"] for row in table_of(review.result())] == review.texts()


def test_a_download_in_another_language_is_just_a_table(client, review):
    review = client.review({"a.fr.csv": text_of(review.result()), **PICTURES})
    assert review.texts()[0] == "A Robbe"
    first = table_of(review.result())[0]
    assert (first["old_translation"], first["translation"]) == ("Eine Robbe", "A Robbe")


def test_corrections_in_a_download_and_on_the_page_are_all_kept(review):
    download = text_of(review.result())
    _, second, third, fourth = review.rows()
    review.edit(second, "page")
    review.edit(fourth, "later")
    for old, new in (("Eine Robbe", "Ein Seehund"), ("A Siegel", "file"), ("ODD", "Ungerade")):
        download = download.replace(old, new)
    review.upload({"a.de.csv": download}, input="a.de.csv")
    assert review.texts() == ["Ein Seehund", "page", "Ungerade", "later"]
    first, second, _, fourth = (row["doubt"] for row in review.rows())
    assert "Eine Robbe" in first and "another translation: file" in second and not fourth
    review.edit(third, "from a tab that has not seen the file", author="another", status=409)


@pytest.mark.parametrize("name", ["catalogue.xlsx", "coco.json", "dataset.parquet", "llava.json"])
def test_each_form_s_download_opens_with_its_edit_and_takes_another(client, tmp_path, name):
    pictures = {path.name: path for path in CASES.glob("*.jpg")}
    review, download = client.review({name: CASES / name, **pictures}), tmp_path / name
    for at, text in enumerate(("mine", "mine too")):
        review.edit(review.rows()[at], text)
        download.write_bytes(review.result().content)
        client.send("DELETE", review.path)
        review = client.review({name: download, **pictures})
    assert review.texts()[:2] == ["mine", "mine too"]
    if name.endswith("xlsx"):
        cells = [cell for row in openpyxl.load_workbook(download).active.values for cell in row]
        assert cells.count("translation") == 1 and "old_translation" not in cells


def test_an_accepted_row_is_not_edited_when_the_translator_changes_its_mind(client, review):
    client.send("POST", "/page/terms", json={"source": "odd", "target": "Rest", "is_binding": True})
    third = review.rows()[2]
    assert (third["text"], third["made"]["text"], third["is_edited"]) == ("ODD", "Rest", False)
    assert not review.edit(third, "ODD", is_accepted=False)["is_edited"]
    assert review.edit(third, "Odd")["is_edited"]


@pytest.mark.parametrize("is_table_first", [False, True])
def test_an_edit_follows_its_picture_to_another_name(review, is_table_first):
    table = {"a.csv": TABLE.replace("seal.png", "new.png")}
    if is_table_first:
        review.upload(table)
        assert review.texts()[0] is None
    for _ in range(2):
        review.upload({**table, "new.png": SEAL})
        assert review.texts()[0] == "Eine Robbe" and marks(review)[0] == (True, True)


@pytest.mark.parametrize("column", ["image", "file_name"])
def test_translations_outlast_their_pictures_and_pictures_that_come_are_noticed(
    tmp_path, shouter, column
):
    (photos := tmp_path / "shop/photos").mkdir(parents=True)
    (table := tmp_path / "shop/a.csv").write_text(f"sentence,{column}\na seal,photos/seal.png\n")
    with running(tmp_path / "reviews", shouter, "--input", table) as client:
        review = client.review()
        assert review.texts() != ["A Robbe"]
        shutil.copy(SEAL, photos / "SEAL.png")
        assert review.texts() == ["A Robbe"]
        photos.rename(photos.with_name("moved"))
        (row,) = review.rows()
        assert row["made"]["text"] == "A Robbe" and row["made"]["error"]
        (downloaded,) = table_of(review.result())
        assert downloaded["translation"] == "A Robbe" and "is kept" in downloaded["error"]


def test_corrections_go_from_the_job_to_the_page_and_back(echo, tmp_path, shouter):
    (table := tmp_path / "a.csv").write_text("id,sentence\n1,hat\n2,cap\n3,coat\n4,scarf\n")
    flags = ("--input", table, "--output", output := tmp_path / "out.csv")
    echo(*flags)
    output.write_bytes(output.read_bytes().replace(b"HAT", b"Hut"))
    echo(*flags)
    output.write_bytes(output.read_bytes().replace(b"CAP", b"Kappe"))
    with running(tmp_path / "reviews", shouter, "--input", output) as client:
        review = client.review()
        assert [row["text"] for row in review.rows()] == ["Hut", "Kappe", None, None]
        assert not any(row["doubt"] for row in review.rows())
        review.edit(review.rows()[2], "Mantel")
        output.write_bytes(review.result().content)
    echo.ending = "!"
    assert "3 rows kept as corrected" in echo(*flags).err and not list(tmp_path.glob("*.old-*"))
    assert [row["translation"] for row in rows_of(output)] == ["Hut", "Kappe", "Mantel", "SCARF!"]
