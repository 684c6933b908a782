"""translate with the files of data sets: COCO, Karpathy, lists, tokens and Hugging Face's."""

# ruff: noqa: F811

import gzip
import io
import json
import random
import shutil
import sys
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO

from fairseq_mmt import InputError
from fairseq_mmt.captions.formats.columns import Columns
from fairseq_mmt.captions.jobs.forms import open_form
from fairseq_mmt.captions.jobs.saving import write_form
from fairseq_mmt.common import json_stream
from tests.helpers.echo_translator import CASES, SEAL, cases, echo, rewritten  # noqa: F401
from tests.helpers.files import AS_USERS_SAVE, lines_of, records_of, saved_as, write

pytestmark = pytest.mark.quick
PICTURES = {
    "coco.json": ["wax", "seal", "seal"],
    "karpathy.json": ["seal", "wax"],
    "list.json": ["seal", "wax"],
    "metadata.jsonl": ["seal", "wax"],
    "tokens.txt": ["seal", "seal", "wax"],
    "nested.json": ["seal", "wax"],
    "llava.json": ["seal", "seal", "wax", "wax"],
    "no-header.tsv": ["seal", "wax"],
}
ADDED = {"translation": SEAL.upper(), "error": None, "notes": []}


def loaded(path):
    return json.loads(path.read_text("utf-8"))


def without_added(value):
    if isinstance(value, dict):
        return [(key, without_added(each)) for key, each in value.items() if key not in ADDED]
    return [*map(without_added, value)] if isinstance(value, list) else value


@pytest.mark.parametrize("name", PICTURES)
def test_each_caption_has_its_picture_however_the_file_was_saved(echo, cases, name, monkeypatch):
    clean = echo("--input", cases / name)
    assert clean.status == 0 and echo.pictures() == PICTURES[name]
    for way in AS_USERS_SAVE:
        result = echo("--input", saved_as(way, cases / name, cases / way), "--images", cases)
        assert result.out.removeprefix("\ufeff").split() == clean.out.split()
        assert echo.pictures() == PICTURES[name]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((cases / name).read_bytes())))
    assert echo("--images", cases).out == clean.out and echo.pictures() == PICTURES[name]


def test_coco_opens_in_pycocotools_with_or_without_its_captions_replaced(echo, cases):
    for flags, expected in (
        ((), {"caption": SEAL, **ADDED}),
        (["--replace"], {"caption": SEAL.upper()}),
    ):
        echo("--input", cases / "coco.json", "--output", cases / "out.json", *flags)
        assert COCO(cases / "out.json").imgToAnns[9] == [{"id": 1, "image_id": 9, **expected}]


def test_coco_finds_pictures_by_their_ids_alone(echo, cases):
    images = [
        {"id": n, "file_name": f}
        for n, f in ((1, "wax.jpg"), ("0", "seal.jpg"), (2, "a"), (2, "b"))
    ]
    annotations = [{"image_id": n, "caption": "a"} for n in (0, "1", 2, 3, None)]
    path = write(cases / "in.json", {"annotations": annotations, "images": images})
    result = echo("--input", path)
    errors = [each["error"] or "" for each in json.loads(result.out)["annotations"]]
    assert [each.split(" ")[0] for each in errors] == ["", "", "several", "none", "none"]
    assert echo.pictures() == ["seal", "wax"] and 'entry 3 of "annotations"' in result.err


def test_coco_with_no_pictures_at_hand_says_so_once(echo, cases, tmp_path):
    result = echo("--input", cases / "coco.json", "--images", tmp_path)
    assert result.err.count("--images") == 1 and echo.pictures() == [None] * 3


def test_karpathy_s_tokens_follow_a_replaced_sentence(echo, cases):
    before = loaded(cases / "karpathy.json")
    after = json.loads(echo("--input", cases / "karpathy.json").out)
    assert without_added(after) == without_added(before)
    assert after["images"][1]["sentences"][0].items() > ADDED.items()
    echo.ending = " Größer!"
    after = json.loads(echo("--input", cases / "karpathy.json", "--replace").out)
    assert after["images"][0]["sentences"][0]["tokens"][-2:] == ["seal", "größer"]


def test_karpathy_s_folders_tell_pictures_of_one_name_apart(echo, cases):
    images = []
    for folder, name in (("train", "seal"), ("val", "wax")):
        (cases / folder).mkdir()
        (cases / f"{name}.jpg").rename(cases / folder / "1.jpg")
        images.append({"filepath": folder, "filename": "1.jpg", "sentences": [{"raw": "a"}]})
    path = write(cases / "in.json", {"images": [{"sentences": []}, *images]})
    assert echo("--input", path).status == 0 and echo.pictures() == ["seal", "wax"]
    echo("--input", path, "--images", cases / "val")
    assert [each.image.exists() for each in echo.asked] == [False, True]


def test_a_list_of_captions_gets_a_list_of_translations(echo, cases):
    path = write(cases / "in.json", {"data": [{"image": "wax.jpg", "caption": ["a", "fail", "b"]}]})
    result = echo("--input", path)
    (found,) = json.loads(result.out)["data"]
    assert found["translation"] == ["A", None, "B"] and found["error"].startswith("2: ")
    assert echo.pictures() == ["wax"] * 3 and '"caption" 2: ' in result.err
    (found,) = json.loads(echo("--input", path, "--replace").out)["data"]
    assert found == {"image": "wax.jpg", "caption": ["A", "[NOT TRANSLATED] fail", "B"]}
    assert echo("--input", write(path, '[ "a",', '"b"]')).out == '[ "A",\n"B"]\n'


def test_json_lines_may_be_named_json(echo, cases):
    for count in (1, 2):
        path = write(cases / "in.json", *[{"alt": "a", "tags": [{"text": "b"}]}] * count)
        assert [each["translation"] for each in records_of(echo("--input", path).out)] == [
            "A"
        ] * count


VALUES = st.recursive(
    st.sampled_from(
        ["1e400", "1.10", "-0", "NaN", "-Infinity", "null", "1" * 30, '"\\ud83d"', '"]},\\""']
    ),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda each: f"[ {' ,'.join(each)}]")
        | inner.map(lambda each: f'{{"k" :{each}}}')
    ),
    max_leaves=5,
)


@given(
    st.lists(VALUES, min_size=1, max_size=4),
    st.sampled_from(["", " ", "\r\n\t"]),
    st.integers(1, 40),
)
def test_any_document_comes_back_to_the_letter(tmp_path_factory, values, space, window):
    entries = [f'{{{space}"v":{value},"caption":"c{at}"}}' for at, value in enumerate(values)]
    text = (
        f'{{"a":{values[0]},{space}"data":[{f"{space},".join(entries)}],"z":{values[-1]}}}{space}'
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_WINDOW", window)
        rows, written = rewritten(tmp_path_factory.getbasetemp(), "in.json", text, lambda row: "t")
    assert [row.request.sentence for row in rows] == [f"c{at}" for at in range(len(values))]
    added = f',{space}"translation":"t",{space}"error":null,{space}"notes":[]'
    assert written.count(added) == len(values) and written.replace(added, "") == text


@given(
    st.sampled_from([*PICTURES, "dataset.parquet", "catalogue.xlsx"]),
    st.floats(0, 1),
    st.integers(0, 9),
    st.binary(max_size=2) | st.sampled_from([b"[", b"{}", b",", b"7", b"null"]),
)
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path_factory, name, where, length, junk):
    content, path = (CASES / name).read_bytes(), tmp_path_factory.getbasetemp() / name
    start = int(where * len(content))
    path.write_bytes(content[:start] + junk + content[start + length :])
    try:
        write_form(open_form(path, Columns(None, None, CASES)), {}, path.with_stem("out"), "de")
    except InputError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n{"caption": "a"},\n{"caption": "b",}]', "line 3, column 17: this is not valid JSON"),
        ('[{"caption": "a"}', "expecting ',' or ']'"),
        ('[{"caption": "a"}] []', "more follows"),
        ('[{"caption": "a", "b": ' + "[" * 101 + "]" * 101 + "}]", "over 100 levels"),
        ("[" * 100_000, "over 100 levels"),
        ('[{"caption": "' + "a" * 400_000, "an entry has at most"),
        ('[{"caption": "a", "text": "b"}]', 'both "caption" and "text"'),
        ('[{"label": "a"}]', "There are: label"),
        ('{"images": [{"id": 1}], "annotations": [{"image_id": 1, "bbox": []}]}', "image_id, bbox"),
        ('{"a": [{"text": "a"}], "b": [{"text": "b"}]}', 'both "a" and "b"'),
        ('{\n"seal": "a"}', "no list of captions"),
    ],
    ids=range(11),
)
def test_a_bad_document_is_refused_before_any_work(echo, tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(json_stream, "MAX_ENTRY_CHARACTERS", 200_000)
    assert message in echo.refusal("--input", write(tmp_path / "in.json", content))
    assert not echo.asked


@pytest.mark.parametrize(
    "opening", ["seal.jpg#0\t", "seal.jpg#0 \t", "SEAL.JPG#12 ", "seal.jpg#0,", "seal.jpg\t"]
)
def test_a_token_file_keeps_its_names(echo, cases, opening):
    lines = [f"{opening}No. #1, a.jpg", "", "stray", "wax.jpg#1\tfail", "wax.jpg#2\ta\tb"]
    result = echo("--input", write(cases / "in.token", *lines))
    assert result.out.split("\n")[:5] == [
        f"{opening}NO. #1, A.JPG",
        "",
        "stray",
        "wax.jpg#1\t",
        "wax.jpg#2\t",
    ]
    assert echo.pictures() == ["seal", "wax"] and "1 done, 0 to be checked, 3 failed" in result.err


@pytest.mark.parametrize(
    "line", ["Room #1", "See a.jpg#2 here", "logo, text, red", "[a] b", "text"]
)
def test_prose_is_no_other_form(echo, tmp_path, line):
    assert echo("--input", write(tmp_path / "in.txt", line, "b")).out == f"{line.upper()}\nB\n"


@pytest.mark.parametrize(
    "lines", [["a hat\tseal.jpg#0"], ["Title", "seal.jpg#0\ta"], ["a.png,a hat, red"]]
)
def test_rows_with_no_names_above_them_are_not_taken_for_prose(echo, tmp_path, lines):
    assert "must name the columns" in echo.refusal("--input", write(tmp_path / "in.txt", *lines))


@pytest.mark.parametrize("name", ["in.tsv", "in.txt"])
@pytest.mark.parametrize(
    "row",
    [
        "{caption}\t{picture}.jpg",
        "{caption}\tmy {picture}.jpg",
        "7\t{picture}.jpg\t{caption}\timg_7",
        "{picture}.jpg,{caption}",
        "{picture}.jpg\t{caption}\t0.9",
    ],
)
def test_a_table_with_no_names_loses_no_row_and_gains_none(echo, cases, name, row):
    captions = {"seal": "Room #1", "wax": "a red seal"}
    for picture in captions:
        shutil.copy(cases / f"{picture}.jpg", cases / f"my {picture}.jpg")
    lines = [row.format(caption=text, picture=picture) for picture, text in captions.items()]
    result, gap = echo("--input", write(cases / name, *lines)), "\t" if "\t" in row else ","
    assert echo.pictures() == ["seal", "wax"] and "has no row of names" in result.err
    assert result.out.splitlines() == [
        gap.join([line, text.upper(), "", ""])
        for line, text in zip(lines, captions.values(), strict=True)
    ]


def test_conceptual_captions_keeps_its_quotation_marks_and_addresses(echo, cases):
    lines = ["text\thttps://example.org/image?id=1", '" a sign \thttp://example.org/a.jpg']
    result = echo("--input", write(cases / "in.tsv", *lines), "--replace")
    assert result.out.splitlines() == [lines[0].replace("text", "TEXT"), '" A SIGN ' + lines[1][9:]]
    assert "pass --fetch-pictures" in result.err


def test_a_spreadsheet_s_quoting_is_no_part_of_a_caption_after_its_picture(echo, cases):
    echo("--input", write(cases / "in.tsv", 'seal.jpg\t"a ""big"" one"', 'wax.jpg\t"Stop"'))
    assert [request.sentence for request in echo.asked] == ['a "big" one', '"Stop"']


def test_a_column_with_no_name_is_chosen_by_its_number(echo, cases):
    path = write(cases / "in.tsv", "a hat\tein Hut\tseal.jpg")
    assert "--text-column 1" in echo.refusal("--input", path)
    assert echo("--input", path, "--text-column", 2).out.split("\t")[3] == "EIN HUT"
    assert echo.pictures() == ["seal"]
    assert "There are: 1, 2, 3" in echo.refusal("--input", path, "--text-column", 4)
    write(path, "7\ta hat")
    assert echo("--input", path, "--text-column", 2, "--replace").out == "7\tA HAT\n"


def shard():
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        for name in ("seal.jpg", "seal.txt"):
            archive.add(CASES / "sidecars" / name, name)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("shard.tar", shard(), "WebDataset shard, which is not read. Unpack it"),
        ("captions.xliff", (CASES / "captions.xliff").read_bytes(), "is XLIFF"),
        ("captions.po", (CASES / "captions.po").read_bytes(), "is a gettext"),
        ("site.pot", b'# A title\n#\n#, fuzzy\nmsgid ""\n', "is a gettext"),
        ("strings.xml", b'<?xml version="1.0"?>\n<resources/>', "is XML"),
        ("film.srt", b"WEBVTT\n\n00:01.000 --> 00:02.000\nHello", "subtitles"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_form_that_is_not_read_is_named(echo, tmp_path, monkeypatch, name, content, message):
    for file, stored in ((name, content), (f"{name}.gz", gzip.compress(content)), ("in", content)):
        (tmp_path / file).write_bytes(stored)
        assert message in echo.refusal("--input", tmp_path / file, "--output", tmp_path / "out")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert message in echo.refusal() and not echo.asked and not (tmp_path / "out").exists()


def test_hugging_face_loads_what_was_written(echo, cases, tmp_path):
    import datasets

    write(cases / "metadata.csv", "file_name,text", f"seal.jpg,{SEAL}", f"wax.jpg,{SEAL}")
    for name in ("metadata.jsonl", "metadata.csv", "dataset.parquet"):
        (folder := tmp_path / name.partition(".")[2]).mkdir()
        result = echo("--input", cases / name, "--output", folder / name)
        assert echo.pictures() == ["seal", "wax"] and "the captions are taken from" in result.err
        for picture in ("seal.jpg", "wax.jpg"):
            (folder / picture).write_bytes((cases / picture).read_bytes())
        if name == "dataset.parquet":
            found = datasets.Dataset.from_parquet(str(folder / name), cache_dir=str(tmp_path))
        else:
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
                found = datasets.load_dataset(
                    "imagefolder", data_dir=folder, cache_dir=tmp_path / "cache"
                )["train"]
        assert list(found["translation"]) == [SEAL.upper()] * 2 and found[1]["image"]


def test_parquet_keeps_its_columns_types_and_pictures(echo, cases):
    seal, count = (cases / "seal.jpg").read_bytes(), 300
    pictures = [{"bytes": seal, "path": "wax.jpg"}, {"bytes": None, "path": "wax.jpg"}, None]
    columns = {
        "jpg": pictures * (count // 3),
        "caption": [[f"a{at}", "b"] if at else None for at in range(count)],
        "taken": pa.array(range(count), pa.timestamp("ns")),
        "notes": pa.array(["x"] * count).dictionary_encode(),
        "hash": [b"\xff"] * count,
    }
    table, output = pa.table(columns, metadata={"made": "here"}), cases / "out.parquet"
    pq.write_table(table, cases / "in.parquet", row_group_size=70, compression="zstd")
    assert "row 1: " in echo.refusal("--input", cases / "in.parquet", "--output", output)
    assert echo.pictures()[:6] == ["wax", "wax", None, None, "seal", "seal"]
    found = pq.read_table(output)
    assert found.select(range(5)).rename_columns([*columns]).equals(table)
    assert found.column_names[3] == "old_notes" and found.schema.metadata == {b"made": b"here"}
    assert found["translation"].to_pylist() == [None, *([f"A{at}", "B"] for at in range(1, count))]
    echo("--input", cases / "in.parquet", "--output", output, "--replace")
    assert pq.read_schema(output) == pq.read_schema(cases / "in.parquet")
    assert pq.read_table(output)["caption"][count - 1].as_py() == [f"A{count - 1}", "B"]


@pytest.mark.parametrize(("distinct", "most"), [(1, 0.2), (100, 5)])
def test_one_large_group_of_rows_is_held_no_more_than_it_must_be(echo, cases, distinct, most):
    seal, chance = (cases / "seal.jpg").read_bytes(), random.Random(0)
    pictures = [seal + chance.randbytes(100_000) for _ in range(distinct)] * (100 // distinct)
    pq.write_table(pa.table({"image": pictures, "text": ["a"] * 100}), cases / "in.parquet")
    before, held = pa.total_allocated_bytes(), []
    echo.notes = lambda request: held.append(pa.total_allocated_bytes() - before) or ()
    echo("--input", cases / "in.parquet", "--output", cases / "out.parquet", "--batch-size", 4)
    assert held[0] < most * sum(map(len, pictures))
    assert pq.read_table(cases / "out.parquet")["image"].to_pylist() == pictures


def test_parquet_resumes_by_a_picture_s_bytes_and_keeps_a_correction(echo, cases):
    seal, wax = ((cases / f"{name}.jpg").read_bytes() for name in ("seal", "wax"))
    path, output = cases / "in.parquet", cases / "out.parquet"
    for pictures in ([seal, seal, seal], [seal, wax, seal]):
        echo.pictures()
        pq.write_table(pa.table({"image": pictures, "text": ["a", "b", "fail"]}), path)
        echo("--input", path, "--output", output)
    assert echo.pictures() == ["wax", "seal"]
    pq.write_table(
        pq.read_table(output).set_column(2, "translation", [["A", "mine", None]]), output
    )
    pq.write_table(pa.table({"image": [seal, wax], "text": ["b", "b"]}), path)
    echo("--input", path, "--output", output)
    assert pq.read_table(output)["translation"].to_pylist() == ["B", "mine"]


@pytest.mark.parametrize("flags", [(), ("--replace",), ("--json",)])
@pytest.mark.parametrize("name", PICTURES)
def test_a_correction_stays_with_its_picture(echo, cases, name, flags):
    output = cases / f"out-{name}.gz"
    words = ("--input", cases / name, "--output", output, *flags)
    echo(*words)
    before, _, after = gzip.decompress(output.read_bytes()).rpartition(b"THEY CHECKED THE SEAL")
    output.write_bytes(gzip.compress(before + b"Mine" + after))
    for echo.ending in ("1", "2"):
        assert "(1 row kept as corrected)" in echo(*words).err
    before, _, after = gzip.decompress(output.read_bytes()).partition(b"Mine")
    assert (
        b"THEY CHECKED" in before
        and b"THEY CHECKED" not in after
        and b".2" in before.replace(b" ", b"")
    )
    assert not list(cases.glob("*.old-*"))


def test_once_the_pictures_are_found_only_corrections_stay(echo, cases, tmp_path):
    words = ("--input", cases / "list.json", "--output", output := cases / "out.json")
    echo(*words, "--images", tmp_path)
    output.write_text(output.read_text().replace(SEAL.upper(), "Mine", 1))
    echo.ending = "!"
    echo(*words)
    assert [each["translation"] for each in loaded(output)] == ["Mine", f"{SEAL.upper()}!"]


def test_what_was_changed_around_the_captions_is_kept_in_a_copy(echo, cases):
    words = ("--input", cases / "coco.json", "--output", output := cases / "out.json")
    echo(*words)
    output.write_text(json.dumps(loaded(output), indent=2))
    assert "kept as" not in echo(*words).err
    output.write_text(output.read_text().replace("two drawings", "mine"))
    assert (
        "kept as out.old-1.json" in echo(*words).err
        and "mine" in lines_of(cases / "out.old-1.json")[0]
    )


def test_an_input_that_changes_under_the_job_is_never_mixed_with_its_successor(echo, cases):
    path = cases / "list.json"
    echo.notes = lambda request: write(path, [*reversed(loaded(path))]) and ()
    assert "changed while" in echo.refusal("--input", path, "--output", cases / "out.json")
    assert not (cases / "out.json").exists()


def test_an_output_named_like_another_form_is_refused(echo, cases):
    for source, output in (("dataset.parquet", "out.csv"), ("shop.csv", "out.xlsx")):
        flags = ("--text-column", "Title") * (source == "shop.csv")
        assert "cannot be a" in echo.refusal(
            "--input", cases / source, "--output", cases / output, *flags
        )
