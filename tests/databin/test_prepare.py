"""prepare and inspect on a user's own corpus."""

import json
import shutil

import pytest

from tests.helpers.commands import mmt, mmt_refuses
from tests.helpers.files import AS_USERS_SAVE, lines_of, records_of, saved_as, write

LANGS = ("-s", "en", "-t", "de")
GOOD = {"image": "1.jpg", "size": [100, 80], "words": ["a", "hat"]}


def region(**changes):
    return GOOD | {"regions": [{"box": [1, 2, 30, 40], "tokens": [0, 1], "heads": [1]} | changes]}


def own(folder, english=("a hat",), german=("ein hut",), records=(GOOD,)):
    for suffix, lines in (("en", english), ("de", german), ("jsonl", records)):
        write(folder / f"p.{suffix}", *lines)
    return ["prepare", *LANGS, "--trainpref", folder / "p", "--destdir", folder / "out"]


def inspected(databin, split="train"):
    return records_of(mmt("inspect", databin, "--split", split, "--json").out)


def contents(databin):
    return json.loads((databin / "mmt" / "manifest.json").read_text())["files"]


def test_what_comes_out_can_go_back_in(small_databin, small_corpus):
    assert inspected(small_databin) == records_of((small_corpus / "train.jsonl").read_text())


def test_files_as_users_save_them_give_the_same_data_bin(small_corpus, tmp_path):
    mmt("prepare", *LANGS, "--trainpref", small_corpus / "test", "--destdir", tmp_path / "clean")
    for way in AS_USERS_SAVE:
        for suffix in ("en", "de", "jsonl"):
            saved_as(way, small_corpus / f"test.{suffix}", tmp_path / way)
        data = tmp_path / way / "out"
        mmt("prepare", *LANGS, "--trainpref", tmp_path / way / "test", "--destdir", data)
        assert contents(data) == contents(tmp_path / "clean"), way


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"german": ["ein hut", "noch einer"]}, "p.de has 2 lines but"),
        ({"english": ["a hat"] * 5, "german": ["ein hut"] * 5}, "five captions a picture"),
        ({"records": [region(tokens=[1, 2])]}, 'p.jsonl, line 1: "tokens" links word 2'),
        ({"records": [GOOD | {"words": ["a", "cap"]}]}, "not the source's tokens: word 1"),
        ({"records": [region(box=[30, 2, 30, 40])]}, "empty or inverted"),
        ({"records": [region(box=[0.1, 0.2, 0.5, 0.9])]}, "from 0 to 1"),
        ({"records": [region(box=[1, 2, 300, 40])]}, "outside a picture of 100 by 80"),
        ({"records": [GOOD | {"Region": []}]}, 'must be spelled "regions"'),
        ({"records": ['{"image": ' + "[" * 100_000]}, "nested too deeply"),
        ({"english": ["a " * 1001]}, "over the limit"),
    ],
)
def test_bad_input_gets_one_error_and_leaves_nothing(tmp_path, changes, message):
    assert message in mmt_refuses(*own(tmp_path, **changes))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["p.de", "p.en", "p.jsonl"]


def test_a_box_just_past_the_edge_is_clipped(tmp_path):
    mmt(*own(tmp_path, records=[region(box=[-2, 2, 103, 81])]))
    assert inspected(tmp_path / "out")[0]["regions"][0]["box"] == [0, 2, 100, 80]
    assert "--overwrite" in mmt_refuses(*own(tmp_path))


def test_tokenising_moves_the_links(tmp_path):
    regions = [{"box": [1, 1, 9, 9], "tokens": [0, 1]}, {"box": [2, 2, 9, 9], "tokens": [2, 3]}]
    record = {"image": "1.jpg", "regions": regions}
    mmt(*own(tmp_path, ['A Man\'s "red" hat.'], ["Ein Hut."], [record]), "--tokenize")
    (found,) = inspected(tmp_path / "out")
    assert found["words"] == ["a", "man", "&apos;s", "&quot;", "red", "&quot;", "hat", "."]
    assert [(r["tokens"], r["heads"]) for r in found["regions"]] == [
        ([0, 1, 2], [1]),
        ([4, 5, 6], [6]),
    ]


def test_counts_dictionaries_and_several_test_sets(tmp_path):
    words = own(tmp_path, ["a hat", "a cap"], ["ein hut", "ein hut"], [GOOD, {"image": "2.jpg"}])
    write(tmp_path / "q.en", "a dog")
    summary = mmt(*words, "--min-count", 2, "--testpref", f"{tmp_path}/p,{tmp_path}/q").out
    assert "train and test share 2 pictures" in summary and "test1 names no pictures" in summary
    assert [line for line in lines_of(tmp_path / "out/dict.en.txt") if line[-1] != "0"] == ["a 2"]
    given = write(tmp_path / "dict", "cap 9", "zebra 1")
    mmt(*words, "--overwrite", "--srcdict", given)
    assert lines_of(tmp_path / "out/dict.en.txt") == lines_of(given)


def test_missing_photographs_are_refused_dropped_or_kept(small_corpus, tmp_path):
    for folder, number in (("a", 2), ("b", 5)):
        (tmp_path / folder).mkdir()
        shutil.copy(
            small_corpus / f"images/test-{number}.png", tmp_path / folder / f"TEST-{number}.PNG"
        )
    words = ["prepare", *LANGS, "--trainpref", small_corpus / "test", "--destdir", tmp_path / "out"]
    words += ["--images", tmp_path / "a", tmp_path / "b", "--overwrite", "--min-count", 9]
    message = mmt_refuses(*words)
    assert "5 of 7 photographs" in message and "test-1.png, test-3.png" in message
    mmt(*words, "--allow-missing-images")
    assert len(inspected(tmp_path / "out")) == 7
    mmt(*words, "--only-with-images")
    kept, references = tmp_path / "out/mmt/train", lines_of(small_corpus / "test.de")
    assert lines_of(kept / "lines.txt") == ["2", "5"]
    assert lines_of(kept / "reference.txt") == [references[1], references[4]]


@pytest.mark.parametrize(
    ("learn", "take"), [("--bpe", "--bpe-codes"), ("--sentencepiece", "--sentencepiece-model")]
)
def test_subwords_are_learned_or_taken_and_inspect_speaks_in_words(
    small_corpus, tmp_path, learn, take
):
    words = ["prepare", *LANGS, "--trainpref", small_corpus / "train", "--destdir"]
    mmt(*words, tmp_path / "a", learn, 40)
    mmt(*words, tmp_path / "b", take, tmp_path / "a/mmt/subwords.model")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert lines_of(tmp_path / "a/dict.en.txt") == lines_of(tmp_path / "a/dict.de.txt")
    assert inspected(tmp_path / "a") == records_of((small_corpus / "train.jsonl").read_text())


def test_inspect_shows_and_draws_a_sentence(small_databin, tmp_path):
    (record, *_), path = inspected(small_databin, "valid"), tmp_path / "drawn.png"
    shown = mmt("inspect", small_databin, "--line", 1, "--draw", path).out
    first = record["regions"][0]
    assert f"{first['label']}: a *{record['words'][first['heads'][0]]}*" in shown
    assert path.read_bytes().startswith(b"\x89PNG")
    assert "from 1 to 9" in mmt_refuses("inspect", small_databin, "--line", 10)


def test_the_demo_follows_its_seed(small_corpus, tmp_path):
    mmt("demo", tmp_path / "again", "--train-size", 70, "--valid-size", 9, "--test-size", 7)
    for name in ("train.jsonl", "test.de", "images/valid-3.png"):
        assert (tmp_path / "again" / name).read_bytes() == (small_corpus / name).read_bytes()
