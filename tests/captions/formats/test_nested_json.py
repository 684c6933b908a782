"""translate with captions deeper inside JSON: LLaVA's, chats, and objects within objects."""

# ruff: noqa: F811

import io
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.echo_translator import SEAL, cases, echo, rewritten  # noqa: F401
from tests.helpers.files import records_of, write

pytestmark = pytest.mark.quick
ADDED = {"error": None, "notes": []}
NO_SPACE = str.maketrans("", "", " \n")


def without_added(value):
    if isinstance(value, dict):
        return {k: without_added(v) for k, v in value.items() if k not in ("translation", *ADDED)}
    return [*map(without_added, value)] if isinstance(value, list) else value


def turns(*contents):
    return [{"role": "user", "content": content} for content in contents]


# An entry, and the picture of each of its captions. These are "a", "b" and so on.
ENTRIES = {
    "picture inside": ({"caption": "a", "image": {"path": "seal.jpg", "size": 9}}, ["seal"]),
    "both inside": ({"meta": {"en": {"alt": "a"}}, "media": [{"file": "wax.jpg"}]}, ["wax"]),
    "objects": ({"image": "wax.jpg", "captions": [{"text": "a"}, {"text": "b"}]}, ["wax"] * 2),
    "strings": ({"image": "wax.jpg", "meta": {"captions": ["a", "b"]}}, ["wax"] * 2),
    "own pictures": (
        {
            "items": [
                {"text": "a", "img": "seal.jpg"},
                {"text": "b"},
                {"text": "c", "img": "wax.jpg"},
            ]
        },
        ["seal", None, "wax"],
    ),
    "a cover": ({"image": "wax.jpg", "items": [{"photo": "seal.jpg", "text": "a"}]}, ["seal"]),
    "chat": ({"images": ["seal.jpg"], "messages": turns("a", "b")}, ["seal"] * 2),
    "parts": (
        {
            "messages": turns(
                [{"type": "image", "image": "wax.jpg"}, {"type": "text", "text": "a"}], "b"
            )
        },
        ["wax"] * 2,
    ),
    "two pictures": ({"image": ["seal.jpg", "wax.jpg"], "messages": turns("a")}, [None]),
}
FORMS = {
    "lines": lambda entry: f"{json.dumps(entry)}\n" * 2,
    "list": lambda entry: json.dumps([entry] * 2, indent=1),
    "wrapped": lambda entry: json.dumps({"version": 1, "data": [entry] * 2}, indent=1),
    "by id": lambda entry: json.dumps({"17": entry, "18": entry}, indent=1),
}


def parsed(text, form):
    return records_of(text) if form == "lines" else json.loads(text)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ENTRIES)
def test_each_caption_has_its_own_picture_and_all_else_stays(echo, cases, name, form):
    (entry, pictures), path = ENTRIES[name], cases / ("in.jsonl" if form == "lines" else "in.json")
    path.write_text(text := FORMS[form](entry))
    result = echo("--input", path)
    assert [request.sentence for request in echo.asked] == [*"abc"[: len(pictures)]] * 2
    assert result.status == 0 and echo.pictures() == pictures * 2
    assert without_added(parsed(result.out, form)) == parsed(text, form)
    assert ("several pictures" in result.err) == (name == "two pictures")
    for letter in "abc":
        text = text.replace(f'"{letter}"', f'"{letter.upper()}"')
    assert echo("--input", path, "--replace").out.translate(NO_SPACE) == text.translate(NO_SPACE)


def test_the_translation_stands_beside_its_caption(echo, cases, monkeypatch):
    for flags in ((), ("--text-column", "meta.caption")):
        first, _ = json.loads(echo("--input", cases / "nested.json", *flags).out)
        meta = {"caption": SEAL, "year": 2020, "translation": SEAL.upper(), **ADDED}
        assert first == {"image": "seal.jpg", "meta": meta}
    entries = json.loads((cases / "llava.json").read_text())
    lines = write(cases / "lines", *entries).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines)))
    streamed = records_of(echo("--images", cases).out)
    assert streamed == json.loads(echo("--input", cases / "llava.json").out)
    answer = {"from": "gpt", "value": SEAL, "translation": SEAL.upper(), **ADDED}
    assert streamed[1]["conversations"][1] == answer


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [
        {"seal.jpg": "a", "wax.jpg": "b"},
        {"seal.jpg": ["a"], "wax.jpg": ["b"]},
        {"seal.jpg": {"caption": "a"}, "wax.jpg": {"caption": "b"}},
        {"image": "seal.jpg", "items": [{"text": "a"}, {"text": "b", "image": "wax.jpg"}]},
        {"set": {"all": [{"text": "a", "file": "seal.jpg"}, {"text": "b", "file": "wax.jpg"}]}},
    ],
)
def test_a_document_need_not_be_a_list(echo, cases, document, indent):
    text = json.dumps(document, indent=indent)
    result = echo("--input", write(cases / "in.json", text), "--replace")
    assert result.out == text.replace('"a"', '"A"').replace('"b"', '"B"') + "\n"
    assert echo.pictures() == ["seal", "wax"]


def test_a_choice_among_nested_keys_is_the_user_s(echo, cases):
    entry = {"Title": "a", "meta": {"caption": "b", "file": "seal.jpg"}, "ocr": [{"text": "c"}]}
    path = write(cases / "in.jsonl", entry)
    assert 'both "meta.caption" and "ocr.text"' in echo.refusal("--input", path)
    assert "meta.caption, meta.file" in echo.refusal("--input", path, "--text-column", "caption")
    flags = ("--text-column", "title", "--text-column", "META.caption")
    words = ("--input", path, "--output", output := cases / "out.jsonl", *flags)
    echo(*words, "--image-column", "meta.file")
    assert echo.pictures() == ["seal"] * 2
    output.write_text(output.read_text().replace('"B"', '"Mine"'))
    echo.ending = "!"
    echo(*words, "--image-column", "meta.file")
    found = json.loads(output.read_text())
    assert (found["Title_translation"], found["meta"]["caption_translation"]) == ("A!", "Mine")
    assert len(found) == 6 and len(found["meta"]) == 5 and found["ocr"] == entry["ocr"]


def test_a_row_that_lacks_its_caption_does_not_borrow_a_nested_one(echo, cases):
    path = write(cases / "in.jsonl", {"alt": "a"}, {"tags": [{"text": "b"}]})
    assert 'line 2: "alt" must be text' in echo.refusal("--input", path)


def test_a_turn_with_a_mistyped_key_is_named(echo, cases):
    entry = {"conversations": [{"from": "a", "value": "a"}, {"from": "b", "vaule": "b"}]}
    result = echo("--input", write(cases / "in.jsonl", entry, entry))
    assert result.err.count("passed over") == 1 and 'as line 1, "conversations" 2.' in result.err
    assert "passed over" not in echo("--input", cases / "llava.json").err


def test_an_error_names_its_turn(echo, cases):
    path = write(cases / "in.json", [{"messages": turns("a", "fail")}])
    assert 'entry 1, "messages" 2: cannot' in echo.refusal("--input", path)


def test_an_edit_far_from_any_caption_is_kept_in_a_copy(echo, cases):
    entry = {"meta": {"caption": "a"}, "notes": "old", "tags": [{"id": "old"}, {"id": "x"}]}
    words = ("--input", write(cases / "in.jsonl", entry), "--output", output := cases / "out.jsonl")
    echo(*words)
    for number, key in enumerate(("notes", "id"), 1):
        output.write_text(output.read_text().replace(f'"{key}": "old"', f'"{key}": "new"'))
        echo(*words)
        assert '"new"' in (cases / f"out.old-{number}.jsonl").read_text()


ITEMS = st.lists(st.sampled_from(["seal.jpg", "wax.jpg", None]), min_size=1, max_size=3)


@given(st.lists(ITEMS, min_size=1, max_size=3), st.integers(0, 2), st.sampled_from([None, 0, 2]))
def test_no_caption_gets_a_neighbour_s_picture_or_translation(
    tmp_path_factory, groups, depth, indent
):
    folder, items = tmp_path_factory.getbasetemp(), []
    for name in ("seal.jpg", "wax.jpg"):
        (folder / name).touch()
    for group in groups:
        items.append([{"text": f"{len(items)}.{n}", "file": name} for n, name in enumerate(group)])
    entry = {"groups": [{"items": group} for group in items]}
    for _ in range(depth):
        entry = {"deeper": entry}
    text = json.dumps([entry], indent=indent)
    rows, written = rewritten(folder, "in.json", text, lambda row: f"t{row.request.sentence}")
    assert [(row.request.sentence, row.request.image) for row in rows] == [
        (item["text"], item["file"] and folder / item["file"]) for group in items for item in group
    ]
    for item in (item for group in items for item in group):
        item |= {"translation": f"t{item['text']}", **ADDED}
    assert json.loads(written) == [entry]
