"""Files that are dropped on a review later, the picker of columns, and the page's wording."""

# ruff: noqa: F811

import json
import re
import warnings

import pytest
from openpyxl import Workbook

from fairseq_mmt.captions.server.wording import for_the_page
from tests.helpers.places import ROOT
from tests.helpers.served import SEAL, WAX, client, running, shared, shouter  # noqa: F401

pytestmark = pytest.mark.quick
ROBBE, SIEGEL = "Robbe", "Siegel"


def table(*pictures, column="image"):
    return f"sentence,{column}\n" + "".join(f"seal,{name}\n" for name in pictures)


SHOP = {"shop/a.csv": table("img/1.png", "img/2.png"), "shop/img/1.png": SEAL}
FLAT = {"a.csv": table("1.png", "2.png"), "1.png": SEAL}
SIDECARS = {"set/in/1.png": SEAL, "set/in/1.txt": "seal", "set/2.png": WAX, "set/2.txt": "a"}
SEALS = {"1.png": SEAL, "2.png": SEAL}


def within(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


CASES = {
    "a picture in a subfolder": (SHOP, {"1.png": WAX}, [SIEGEL, None]),
    "a missing picture": (SHOP, {"2.PNG": SEAL}, [ROBBE, ROBBE]),
    "a subfolder": (SHOP, within("img", {"1.png": WAX, "2.png": SEAL}), [SIEGEL, ROBBE]),
    "a subfolder that was missing": (
        {"shop/a.csv": SHOP["shop/a.csv"]},
        within("img", SEALS),
        [ROBBE, ROBBE],
    ),
    "the folder around it": (SHOP, within("new/img", SEALS), [ROBBE, ROBBE]),
    "a folder with the missing ones": (FLAT, {"more/2.png": SEAL}, [ROBBE, ROBBE]),
    "a folder with all, anew": (FLAT, within("v2", {"1.png": WAX, "2.png": SEAL}), [SIEGEL, ROBBE]),
    "another column's pictures": (
        {"a.csv": table("img\\1.png", column="file")},
        {"1.png": SEAL},
        [ROBBE],
    ),
    "a table in a subfolder": (
        within("all", SHOP),
        {"a.csv": table("img/1.png")},
        [ROBBE],
    ),
    "a newer table": (SHOP, {"b.tsv": "sentence\timage\nseal\timg/1.png\n"}, [ROBBE]),
    "a newer table in its own folder": (SHOP, {"v2/b.csv": table("img/1.png")}, [ROBBE]),
    "a newer folder": (SHOP, within("v2", FLAT), [ROBBE, None]),
    "a renamed table in its folder": (SHOP, within("shop", {"b.csv": "sentence\nb\n"}), ["B"]),
    "a readme": (FLAT, {"README.txt": "hello", "2.png": SEAL}, [ROBBE, ROBBE]),
    "a caption's file": (SIDECARS, {"1.txt": "new"}, ["A", "NEW"]),
    "a new picture with its caption": (
        SIDECARS,
        {"more/3.png": SEAL, "more/3.txt": "new"},
        ["A", ROBBE, "NEW"],
    ),
    "a folder that has lost files": (SIDECARS, dict([*SIDECARS.items()][:2]), [ROBBE]),
}


@pytest.mark.parametrize(("first", "later", "texts"), CASES.values(), ids=CASES)
def test_what_is_dropped_later_is_used(client, first, later, texts):
    review = client.review(first)
    arrival = review.drop(later)
    assert (arrival["problem"], arrival["question"]) == ("", "")
    assert [
        None if "error" in row["made"] else row["made"]["text"] for row in review.rows()
    ] == texts


def test_no_picture_is_replaced_on_a_guess(client):
    review = client.review({"a.csv": table("x/1.png", "y/1.png"), "x/1.png": SEAL})
    refusal = client.send("POST", f"{review.path}/arrivals", 400, json=["1.png"]).json()
    assert "x/1.png, y/1.png" in refusal["error"]
    assert "No row names" in review.drop({"z/1.png": WAX})["remarks"][0]
    assert review.texts() == [ROBBE, None]
    review = client.review({"a.csv": table("1.png", "2.png"), **SEALS})
    assert "other/1.png" in review.drop({"other/1.png": WAX})["remarks"][0]
    assert (
        "both/big, both/small"
        in review.drop(within("both/big", SEALS) | within("both/small", SEALS))["question"]
    )


def test_a_new_table_beside_the_old_one_is_asked_about_once(client):
    review, both = client.review(SHOP), SHOP | {"shop/b.csv": "sentence\nb\n"}
    assert "shop/b.csv" in review.drop(both)["question"]
    assert not review.drop(both)["question"] and review.state()["name"] == "shop/a.csv"


def test_pictures_that_come_beside_a_named_input_are_found(tmp_path, shouter):
    (tmp_path / "a.csv").write_text(table("img/1.png", column="file"))
    with running(tmp_path / "workspace", shouter, "--input", tmp_path / "a.csv") as client:
        review = client.review()
        assert review.texts() == [SIEGEL] and "--" not in review.state()["warnings"][0]
        (tmp_path / "img").mkdir()
        (tmp_path / "img/1.png").write_bytes(SEAL.read_bytes())
        assert review.texts() == [ROBBE]


def offered(review, name, **more):
    query = {"input": name, **more}
    answer = review.client.send("GET", f"{review.path}/columns", params=query).json()
    return answer["sheets"], {column["name"]: column["example"] for column in answer["columns"]}


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.csv", "\ufeffTitle;Body\r\nHat;\r\nCap;red\r\n", {"Title": "Hat", "Body": "red"}),
        ("a.csv", "Spring\n\nTitle,Body\nHat,red\n", {"Title": "Hat", "Body": "red"}),
        ("a.jsonl", '{"text": "a", "alt": "b"}\n', {"text": "a", "alt": "b"}),
        ("a.json", json.dumps([{"id": 1, "meta": {"title": "a"}}]), {"id": "1", "meta.title": "a"}),
    ],
)
def test_the_columns_of_an_unclear_table_are_offered(client, name, content, columns):
    review = client.review({name: content})
    assert review.state()["problem"].endswith("Choose the captions' columns under Files.")
    assert offered(review, name) == ([], columns)
    assert not review.upload({}, text_column=[[*columns][-1]])


def test_a_workbook_offers_its_sheets(client, tmp_path, monkeypatch):
    def as_in_python_3_10(*, record=False, module=None, catch=warnings.catch_warnings):
        return catch(record=record, module=module)

    monkeypatch.setattr(warnings, "catch_warnings", as_in_python_3_10)
    workbook = Workbook()
    for title, names in (("One", ["caption", "price"]), ("Two", ["text", "size"])):
        sheet = workbook.create_sheet(title)
        sheet.append(names)
        sheet.append(["a", 1])
    workbook.save(tmp_path / "a.xlsx")
    review = client.review({"a.xlsx": tmp_path / "a.xlsx", "b.txt": "a hat, red\n"})
    found = offered(review, "a.xlsx", sheet="Two")
    assert found == (["Sheet", "One", "Two"], {"text": "a", "size": "1"})
    assert offered(review, "b.txt") == ([], {})
    client.send("GET", f"{review.path}/columns", 400, params={"input": "../review.json"})


def test_remarks_on_a_folder_go_to_the_page_alone(client, capsys):
    review = client.review({**SIDECARS, "set/3.png": SEAL, "set/notes.txt": "a"})
    review.upload({}, input="set")
    review.rows()
    review.result()
    assert review.state()["warnings"] == [
        "set: text files with no picture are left out: notes.txt.",
        "set: pictures with no .txt file are left out: 3.png.",
    ]
    assert "left out" not in capsys.readouterr().err


def test_a_flag_without_a_button_is_told_to_the_terminal(capsys):
    message = 'no column is named "a --b". Split it, or use translate --input. Try --server.'
    assert for_the_page(message) == (
        'no column is named "a --b". Split it. The server\'s terminal says more.'
    )
    assert message in capsys.readouterr().err
    assert "Files" not in for_the_page("a. Pass --images.", has_files_dialog=False)


def test_the_pages_own_texts_name_no_flag():
    for path in ROOT.glob("fairseq_mmt/captions/server/static/*.[jh]*"):
        assert not re.search(r"[ >]--[a-z]", path.read_text("utf-8")), path
