"""Reviews on the real server: no edit is lost, and none reaches another row."""

# ruff: noqa: F811

import csv
import io
import shutil
import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fairseq_mmt.captions.corrections.identity import identity_of
from fairseq_mmt.captions.corrections.matching import Match, matches
from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.jobs.forms import open_form
from fairseq_mmt.captions.server import limits
from fairseq_mmt.common.errors import InputError, SetupError
from tests.helpers.places import CASES
from tests.helpers.served import SEAL, WAX, Shouter, client, running, shared, shouter, until  # noqa: F401

pytestmark = pytest.mark.quick
PICTURES = {"seal.png": SEAL, "wax.png": WAX}
HEADER = "id,sentence,image,price\n"
TABLE = HEADER + "1,a seal,seal.png,5\n2,a seal,wax.png,5\n3,blue,,5\n4,blue,,5\n"


def table_of(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


@pytest.fixture
def review(client):
    return client.review({"a.csv": TABLE, **PICTURES})


@pytest.fixture
def table(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    for picture in PICTURES.values():
        shutil.copy(picture, folder)
    (folder / "a.csv").write_text(TABLE)
    return folder / "a.csv"


def test_the_download_has_the_inputs_form_with_the_edits(client):
    lines = "1,a seal,seal.png,5\n\n2,odd,,\n3,odd,,\n4,fail,,\n5,fail,,\n6,a,,\n7,b,lost.png,\n"
    review = client.review({"shop/a.csv": HEADER + lines, "shop/seal.png": SEAL})
    rows = review.rows()
    review.edit(rows[2], "ODD", is_accepted=True)
    review.edit(rows[4], "=1+1")
    review.edit(rows[5], "")
    response = review.result()
    assert 'filename="a.de.csv"' in response.headers["content-disposition"]
    assert [
        (r["id"], r["translation"], r["error"][:20], r["notes"]) for r in table_of(response)
    ] == [
        ("1", "A Robbe", "", ""),
        ("", "", "", ""),
        ("2", "ODD", "", "check the number"),
        ("3", "ODD", "", ""),
        ("4", "", "this cannot be trans", ""),
        ("5", "'=1+1", "", ""),
        ("6", "", "the translation was ", ""),
        ("7", "", rows[6]["made"]["error"][:20], ""),
    ]
    assert rows[6]["made"]["error"].startswith("shop/lost.png does not exist")


def test_edits_follow_their_rows_when_the_input_changes(review):
    for number, row in enumerate(review.rows(), 1):
        review.edit(row, f"edit {number}", is_accepted=True)
    changed = "5,blue,,6\n4,blue,,6\n2,a seal,wax.png,6\n1,a seal,wax.png,6\n"
    review.upload({"a.csv": HEADER + changed})
    assert review.texts() == ["BLUE", "edit 4", "edit 2", "A Siegel"]
    assert [each["text"] for each in review.state()["set_aside"]] == ["edit 1", "edit 3"]
    review.upload({"a.csv": TABLE})
    assert review.texts() == [f"edit {number}" for number in (1, 2, 3, 4)]
    assert all(row["is_accepted"] for row in review.rows()) and not review.state()["set_aside"]


def test_a_tab_that_shows_the_earlier_input_edits_the_row_that_it_shows(review):
    first, _, third, _ = review.rows()
    review.upload({"a.csv": HEADER + "0,new,,5\n4,blue,,5\n1,a seal,seal.png,5\n"})
    review.edit(first, "first")
    review.edit(third, "third")
    assert review.texts() == ["NEW", "BLUE", "first"]
    assert [each["text"] for each in review.state()["set_aside"]] == ["third"]


def test_a_row_that_may_be_another_must_be_accepted_again(review):
    review.edit(review.rows()[0], "mine", is_accepted=True)
    review.upload({"a.csv": HEADER + "9,a seal,seal.png,6\n"})
    (row,) = review.rows()
    assert (row["text"], row["is_accepted"]) == ("mine", False)
    assert "other cells" in table_of(review.result())[0]["notes"]


@given(st.lists(st.sampled_from("ab"), max_size=8), st.data())
def test_rows_with_a_number_of_their_own_are_never_confused(sources, data):
    def row(at, price):
        return identity_of({"id": str(at), "price": price}, [sources[at]], ())

    before, after = (data.draw(st.permutations(range(len(sources))))[1:] for _ in range(2))
    found = matches([row(at, "5") for at in before], [row(at, "6") for at in after])
    sure = {after[new]: before[old] for new, (old, is_sure) in found.items() if is_sure}
    assert sure == {at: at for at in {*before} & {*after}}


def test_only_ids_that_agree_tell_rows_of_one_caption_apart():
    def rows(column, *pairs):
        return [identity_of({"id": pair[0], column: pair[1]}, ["same"], ()) for pair in pairs]

    assert matches(rows("sku", "1x", "2y"), rows("sku", "1y", "2x")) == {}
    assert matches(rows("price", "15", "26"), rows("price", "36", "17")) == {1: Match(0)}
    assert matches(rows("sku", "1x", "1x"), rows("sku", "1x")) == {0: Match(0)}


def test_an_edit_from_before_the_pictures_came_stays(client):
    review = client.review({"a.csv": "sentence,photo\nseal,seal.png\nseal,wax.png\n"})
    review.edit(review.rows()[1], "mine")
    review.upload(PICTURES)
    assert review.texts() == ["Robbe", "mine"] and "picture" in review.rows()[1]["doubt"]


@pytest.mark.parametrize("name", ["catalogue.xlsx", "coco.json", "dataset.parquet", "sidecars"])
def test_each_form_shows_its_pictures_and_comes_back_with_the_edit(client, tmp_path, name):
    source = CASES / name
    files = {path.name: path for path in (source, *source.parent.glob("*.jpg"))}
    if source.is_dir():
        files = {f"{name}/{path.name}": path for path in source.iterdir()}
    review = client.review(files)
    rows = review.rows()[:2]
    shown = [
        client.send("GET", f"{review.path}/rows/{r['id']}/picture?of={r['picture']}") for r in rows
    ]
    skies = [Image.open(io.BytesIO(each.content)).getpixel((0, 0))[2] > 200 for each in shown]
    assert skies == [name != "coco.json", name == "coco.json"]
    review.edit(rows[1], "mine")
    (result := tmp_path / name).write_bytes(review.result(replace=True).content)
    if source.is_dir():
        assert ZipFile(result).read("wax.txt").strip() == b"mine"
    else:
        written = open_form(result, Columns(None, None, source.parent)).rows()
        assert [row.request.sentence for row in written][:2] == [rows[0]["made"]["text"], "mine"]


def test_two_columns_with_the_same_text_keep_their_own_edits(client):
    review = client.review({"a.csv": "sku,title,body,price\n7,blue,blue,5\n"})
    review.upload({}, text_column=["title", "body"])
    review.edit(review.rows()[1], "mine", is_accepted=True)
    review.upload({"a.csv": "sku,body,title,price\n7,blue,blue,6\n"}, text_column=["body", "title"])
    (row,) = table_of(review.result())
    assert (row["title_translation"], row["body_translation"]) == ("BLUE", "mine")


def test_a_replaced_picture_is_noticed_but_a_copied_one_is_not(tmp_path, table, shouter):
    with running(tmp_path, shouter, "--input", table) as client:
        review = client.review()
        seal, wax = review.rows()[:2]
        review.edit(wax, "mine", is_accepted=True)
        shutil.copy(WAX, table.with_name("wax.png"))
        assert review.rows()[1]["is_accepted"]
        shutil.copy(WAX, table.with_name("seal.png"))
        shutil.copy(SEAL, table.with_name("wax.png"))
        picture = f"{review.path}/rows/{seal['id']}/picture"
        client.send("GET", picture, 404, params={"of": seal["picture"]})
        rows = review.rows()
        assert review.texts()[:2] == ["A Siegel", "mine"]
        assert not rows[1]["is_accepted"] and "picture has changed" in rows[1]["doubt"]
        shown = client.send("GET", picture, params={"of": rows[0]["picture"]}).content
        assert Image.open(io.BytesIO(shown)).getpixel((0, 0))[2] < 100
        assert not review.edit(seal, "A Robbe", is_accepted=True)["is_accepted"]


def test_edits_outlast_a_new_run_and_a_move(tmp_path, table, shouter):
    with running(tmp_path, shouter, "--input", table) as client:
        review = client.review()
        review.edit(review.rows()[0], "mine")
        review.edit(review.rows()[1], "A Siegel", is_accepted=True)
        with pytest.raises(InputError, match="--workspace"), running(tmp_path, shouter):
            pass
    shouter.ending, shouter.turns = "?", []
    with running(tmp_path, shouter, "--input", table) as client:
        assert client.review().texts() == ["mine", "A Siegel", "BLUE", "BLUE"]
        assert not shouter.turns
    moved = table.parent.rename(tmp_path / "moved") / table.name
    with running(tmp_path, shouter, "--input", moved, "--beam", 2) as client:
        review = client.review()
        assert review.texts() == ["mine", "A Siegel", "BLUE?", "BLUE?"]
        client.send("PUT", f"{review.path}/files", 400, params={"name": "a.csv"})
        moved.write_bytes(b"\xff")
        assert "UTF-8" in review.state()["problem"] and len(review.state()["set_aside"]) == 2
        moved.write_text(TABLE)
        assert review.texts()[0] == "mine"
        client.send("DELETE", review.path)
        client.send("GET", review.path, 404)
        assert moved.read_text() == TABLE


def test_the_second_of_two_tabs_is_told_and_overwrites_nothing(review):
    row = review.rows()[0]
    review.edit(row, "on")
    review.edit(row, "one")
    assert review.edit(row, "two", author="another", status=409)["text"] == "one"
    review.edit(review.rows()[0], "two", author="another")
    assert review.texts()[0] == "two"


def test_a_translation_of_the_earlier_picture_is_dropped(client, shouter):
    shouter.hold()
    review = client.review({"a.csv": HEADER + "1,seal,a.png,\n", "a.png": SEAL})
    until(lambda: shouter.turns)
    assert "not translated yet" in table_of(review.result())[0]["error"]
    review.upload({"a.png": WAX})
    shouter.gate.release()
    until(lambda: len(shouter.turns) == 2)
    assert not review.state()["rows"][0]["made"]
    shouter.release()
    assert review.texts() == ["Siegel"]


def test_a_fault_halts_the_job_until_it_is_tried_again_and_a_crash_costs_one_row(client, shouter):
    shouter.fault = SetupError("the server is down.")
    review = client.review({"a.txt": "a\ncrash\nb\n"})
    until(lambda: review.state()["halt"] == "the server is down.")
    shouter.fault = None
    client.send("POST", f"{review.path}/retry")
    assert review.texts() == ["A", None, "B"]


def test_a_term_redoes_its_rows_and_leaves_the_users_glossary_alone(tmp_path):
    (own := tmp_path / "own.tsv").write_text(before := "cat\tdie Katze\ndog\tHund\nApple\tApple\n")
    shouter = Shouter()
    entry = {"source": "dog", "target": "Köter", "is_binding": True}
    with running(tmp_path, shouter, "--glossary", own) as client:
        review = client.review({"a.txt": "a dog\nmy dog\na cat\n"})
        review.edit(review.rows()[1], "mine")
        shouter.turns.clear()
        client.send("POST", "/page/terms", json=entry)
        assert review.texts() == ["A Köter", "mine", "A Katze"]
        assert shouter.turns == [["a dog", "my dog"]]
        for bad, answer in (
            ("a b c d e f", "5 words"),
            ("=1+1", "cannot start"),
            ("", "not a word"),
        ):
            found = client.send("POST", "/page/terms", 400, json=entry | {"source": bad})
            assert answer in found.json()["error"]
        rows = [[*row.values()] for row in table_of(client.send("GET", "/page/terms/table"))]
        assert rows == [
            ["cat", "Katze", "fem", ""],
            ["Apple", "Apple", "", ""],
            ["dog", "Köter", "", ""],
        ]
    with running(tmp_path, shouter, "--glossary", own) as client:
        assert client.translate("dog")["translatedText"] == "Köter"
        client.send("POST", "/page/terms/remove", json=entry)
        assert client.translate("dog")["translatedText"] == "Hund"
    assert own.read_text() == before


def test_no_request_reaches_beyond_the_reviews_folder(client, review, tmp_path, table):
    outside = table.with_name("seal.png")
    for name in ("../a.csv", str(tmp_path / "b.csv"), "a/../../b", "..\\b", "a\0", "", "a.csv/b"):
        client.send("PUT", f"{review.path}/files", 400, params={"name": name}, data=b"x")
    for choices in ({"input": str(table)}, {"images": str(table.parent)}, {"images": "../.."}):
        client.send("PUT", f"{review.path}/choices", 400, json=choices)
    review.upload({"a.csv": f"{HEADER}1,seal,{outside},\n2,seal,../../../../shop/seal.png,\n"})
    for row in review.rows():
        assert "outside" in row["made"]["error"] and not row["picture"]
        client.send("GET", f"{review.path}/rows/{row['id']}/picture?of=", 404)


def test_uploads_and_rows_have_limits(client, review, monkeypatch, shared):
    def refused(limit, value, name):
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, value)
            body = iter([b"x" * 600] * 2)
            client.send("PUT", f"{review.path}/files", 413, params={"name": name}, data=body)

    refused("FILE_BYTES", 1000, "a.csv")
    refused("REVIEW_BYTES", 1000, "a.csv")
    refused("REVIEW_FILES", 3, "b.csv")
    refused("SPARE_DISK_BYTES", 2**60, "b.csv")
    assert len(review.rows()) == 4 and not [
        *shared[2].rglob(".partial*"),
        *shared[2].rglob("b.csv"),
    ]
    monkeypatch.setattr(limits, "REVIEW_ROWS", 4)
    assert "up to 4 captions" in review.upload({"a.csv": TABLE + "5,a,,\n"})
    assert "up to 4 captions" in review.upload({"a.csv": HEADER + "5,a,,\n" * 10**6})


def test_the_captions_and_their_pictures_are_found_among_the_uploads(client):
    review = client.review({"a.csv": TABLE, "photos/seal.png": SEAL, "photos/wax.png": WAX})
    assert review.texts()[:2] == ["A Robbe", "A Siegel"]
    review = client.review({"a.csv": TABLE, "b.csv": "title,maker\na,b\n"})
    assert "Choose" in review.state()["problem"]
    assert not review.upload({}, input="b.csv", text_column=["maker"])
    assert review.texts() == ["B"] and "no photograph is used" in review.state()["warnings"][0]


def test_edits_of_a_later_version_are_refused(tmp_path, table, shouter):
    with running(tmp_path, shouter, "--input", table):
        pass
    with closing(sqlite3.connect(next(tmp_path.rglob("edits.sqlite")))) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="Upgrade"), running(tmp_path, shouter, "--input", table):
        pass


def test_an_edit_that_was_overtaken_is_not_stored(client):
    review = client.review({"a.txt": "a hat\n"})
    (row,) = review.rows()
    change = {"is_accepted": False, "revision": 0, "picture": "", "author": "a tab"}
    for sequence, text in ((2, "later"), (1, "earlier"), (2, "again")):
        body = change | {"sequence": sequence, "text": text}
        answer = client.send("PUT", f"{review.path}/rows/{row['id']}", json=body).json()
        assert (answer["text"], answer["revision"]) == ("later", 1)
