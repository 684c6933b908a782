"""attach, on data-bins of fairseq-preprocess, and the page of the manual that shows it."""

import gzip
import json
import re
import shlex
import shutil
import subprocess
import sysconfig

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor

from fairseq_mmt.databin.steps.attaching.word_bounds import words_by_marks, words_by_text
from fairseq_mmt.databin.steps.subwords import SubwordChoice, subword_model
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.examples import Example, encode
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.text.subwords import segmenter
from tests.cli.test_scripts import script
from tests.helpers.commands import (
    PACKAGE,
    generate_words,
    mmt,
    mmt_refuses,
    refused,
    run,
    succeeded,
    train_words,
)
from tests.helpers.files import lines_of, records_of, write

SPLITS = ("train", "valid", "test")


def commands_of(page, language):
    """Each command of the page's blocks in that language. A loop is one command."""
    for block in re.findall(rf"(?s)```{language}\n(.*?)```", (PACKAGE.parent / page).read_text()):
        yield from re.findall(r"(?ms)^for .*?^done$|^[^\n]+", block.replace("\\\n", " "))


def stock_files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_page_leads_from_fairseq_preprocess_to_a_score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, results = tmp_path / "runs/stock/data-bin", {}
    for command in commands_of("docs/research/fairseq.md", "sh"):
        if command.startswith("fairseq-"):  # as forks, which need not import fairseq again
            command, _, output = command.partition(" > ")
            words = [str(PACKAGE) if w == "fairseq_mmt" else w for w in shlex.split(command)]
            result = run(*words)
            results[words[1] if words[0] == "fairseq-mmt" else words[0]] = result
            if output:
                (tmp_path / output).write_text(result.out)
        else:
            path = f'PATH="{sysconfig.get_path("scripts")}:$PATH"'
            subprocess.run(["bash", "-euc", f"{path}; {command}"], check=True)
        if command.startswith("fairseq-preprocess"):
            before = stock_files(data)
    assert stock_files(data) == before
    bleu = re.search(r"test\.log +([\d.]+)", results["score"].out)[1]
    assert float(bleu) > 50 and f"BLEU4 = {bleu}," in results["fairseq-generate"].out
    # fairseq's criterion knows of no grounding loss, so the architecture alone has brought it.
    model = tmp_path / "runs/stock/checkpoints/checkpoint_best.pt"
    grounding = mmt("probe", "grounding", data, model, "--json").json()
    assert grounding["accuracy"] > grounding["random"] + 20


def test_the_pages_scripts_start_the_three_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("fairseq-mmt", "fairseq-preprocess"):
        write(tmp_path / "tools" / name, "#!/bin/sh", f'echo {name} "$@"').chmod(0o755)
    monkeypatch.setenv("TOOLS", f"{tmp_path}/tools:")
    mmt("demo", "runs/stock/corpus", "--train-size", 20, "--valid-size", 3, "--test-size", 3)
    for command in commands_of("docs/research/fairseq.md", "bash"):
        for line in succeeded(script(*shlex.split(command)[1:])).out.splitlines():
            run(*line.split())
    features = DataBin.open(tmp_path / "runs/stock/words").manifest.features
    assert [set(features[key].splits) for key in ("regions.human", "grid")] == [set(SPLITS)] * 2
    assert (
        "no train.fr"
        in script("preprocess/prepare_text.sh", "d", "runs/stock/corpus", "en", "fr").err
    )
    assert "no train.jsonl" in script("preprocess/prepare_alignments.sh", "d", "runs").err


@pytest.fixture
def binarized(once, small_corpus, tmp_path):
    """``binarized(kind)`` has ``data-bin``, its ``text`` and ``model``. Rare tokens are <unk>."""

    def make(kind, folder):
        model, train_text = b"", [line.split() for line in lines_of(small_corpus / "train.en")]
        if kind:
            train_text += [line.split() for line in lines_of(small_corpus / "train.de")]
            model = subword_model(SubwordChoice(kind, 45), train_text)
        split_word = segmenter(kind, model)
        for name in (f"{split}.{lang}" for split in SPLITS for lang in ("en", "de")):
            lines = lines_of(small_corpus / name)
            if kind == "sentencepiece":
                pieces = SentencePieceProcessor(model_proto=model).encode(lines, out_type=str)
            else:
                pieces = [[p for word in line.split() for p in split_word(word)] for line in lines]
            write(folder / "text" / name, *map(" ".join, pieces))
        (folder / "model").write_bytes(model)
        flags = [word for split in SPLITS for word in (f"--{split}pref", folder / "text" / split)]
        flags += ["--thresholdsrc", 20, "--thresholdtgt", 14, "--destdir", folder / "data-bin"]
        run("fairseq-preprocess", "-s", "en", "-t", "de", *flags)

    def copy(kind):
        return shutil.copytree(once(f"stock-{kind}", lambda f: make(kind, f)), tmp_path / "stock")

    return copy


def attach(data, split, links, *flags):
    return ("attach", data, "--split", split, "--links", links, *flags)


def without_words(small_corpus, split, folder):
    records = records_of((small_corpus / f"{split}.jsonl").read_text())
    return write(folder / "bare.jsonl", *({**record, "words": None} for record in records))


@pytest.mark.parametrize("kind", [None, "subword_nmt", "sentencepiece"])
def test_links_stand_on_their_words_whatever_gives_back_the_unknown_ones(
    kind, binarized, small_corpus, small_databin, tmp_path
):
    folder = binarized(kind)
    data, bare = folder / "data-bin", without_words(small_corpus, "train", tmp_path)
    prepared = LinkSet(DataBin.open(small_databin), HUMAN).split("train")
    pieces = [line.split() for line in lines_of(folder / "text/train.en")]
    split_word = segmenter(kind, (folder / "model").read_bytes())
    known = {line.split()[0] for line in lines_of(data / "dict.en.txt")}

    def check(result, is_exact=True, has_references=True):
        links = LinkSet(DataBin.open(data), HUMAN).split("train")
        assert list(links) == list(prepared)
        assert " 0 (0.0%)" not in result.out  # both sides have unknown tokens
        assert (links.text.references == prepared.text.references) == has_references
        for at, sentence in enumerate(links):
            tokens = np.arange(len(pieces[at]) + 1)
            encoding = encode(Example.of(links, at), tokens, links.text.pieces_of(at), unk=-1)
            heads = sorted({head for region in sentence.regions for head in region.heads})
            expected = [piece for head in heads for piece in split_word(sentence.words[head])]
            linked = [pieces[at][token] for token in encoding.example.heads]
            assert [p for p in linked if p in known] == [p for p in expected if p in known]
            assert len(linked) == len(expected) or not is_exact

    check(mmt(*attach(data, "train", bare)))  # the text that preprocess.log names
    (data / "preprocess.log").unlink()
    # Whole words, which do not say how a row of unknown pieces is shared between two of them.
    check(mmt(*attach(data, "train", small_corpus / "train.jsonl")), is_exact=False)
    check(mmt(*attach(data, "train", bare, "--text", folder / "text/train")))
    alone = shutil.copy(small_corpus / "train.jsonl", tmp_path / "alone.jsonl")
    check(mmt(*attach(data, "train", alone)), is_exact=False, has_references=False)
    assert "<<unk>>" in (data / "mmt/train/reference.txt").read_text()
    if kind:
        assert "not known which is word" in mmt_refuses(*attach(data, "train", bare))


@given(
    st.lists(st.lists(st.text("abé", min_size=1, max_size=3), min_size=1, max_size=3)), st.data()
)
def test_words_are_found_in_their_pieces(words, data):
    text = ["".join(pieces) for pieces in words]
    bpe = [f"{p}@@" if n < len(w) else p for w in words for n, p in enumerate(w, 1)]
    marked = [p if n else f"▁{p}" for w in words for n, p in enumerate(w)]
    lost = data.draw(st.integers(0, len(bpe)))
    for kind, pieces in (("subword_nmt", bpe), ("sentencepiece", marked)):
        expected = (tuple(text), [*map(len, words)], None)
        stored = ["<unk>" if at == lost else piece for at, piece in enumerate(pieces)]
        assert words_by_marks(kind, pieces) == expected
        assert words_by_text(kind, stored, text) == words_by_text(kind, stored, pieces) == expected
        assert words_by_text(kind, stored, [*text, "x", "y"]) is None
        guess = words_by_marks(kind, stored)
        assert guess.piece_counts[: guess.first_guessed] == expected[1][: guess.first_guessed]


def test_links_move_from_raw_text_and_files_may_be_saved_in_any_way(tmp_path):
    (
        write(tmp_path / "tok.en", "&quot; look &quot; , a man &apos;s hat ."),
        write(tmp_path / "tok.de", "hut"),
    )
    data = tmp_path / "data"
    run(
        "fairseq-preprocess",
        "-s",
        "en",
        "-t",
        "de",
        "--trainpref",
        tmp_path / "tok",
        "--destdir",
        data,
    )
    write(tmp_path / "raw.en", '"Look", a man\'s hat.')
    line = json.dumps({"image": "1.jpg", "regions": [{"box": [0, 0, 9, 9], "tokens": [3]}]})
    (tmp_path / "raw.jsonl.gz").write_bytes(gzip.compress(f"\ufeff{line}\r\n\r\n".encode()))
    assert "links were moved" in mmt(*attach(data, "train", tmp_path / "raw.jsonl.gz")).out
    (sentence,) = LinkSet(DataBin.open(data), HUMAN).split("train")
    assert [sentence.words[head] for head in sentence.regions[0].heads] == ["hat"]


def test_what_does_not_fit_is_refused_and_nothing_is_written(binarized, small_corpus, tmp_path):
    data, valid = binarized("subword_nmt") / "data-bin", small_corpus / "valid.jsonl"
    swapped = write(tmp_path / "swapped.jsonl", *reversed(lines_of(valid)))
    codes = write(tmp_path / "codes", "#version: 0.2", "x y")
    for message, words in {
        "has 9 lines but test of": ("test", valid),
        "Keep both in the same order": ("valid", swapped),
        'no split "dev"': ("dev", valid),
        "has 7 lines but valid of": ("valid", valid, "--text", small_corpus / "test"),
        "photographs are not in": ("valid", valid, "--images", tmp_path),
        "does not give the pieces": ("valid", valid, "--bpe-codes", codes),
        "holds en-de": ("valid", valid, "-s", "de"),
    }.items():
        assert message in mmt_refuses(*attach(data, *words))
    (data / "test.en-de.de.bin").write_bytes(b"cut")
    assert "damaged" in mmt_refuses(*attach(data, "valid", valid))
    assert not (data / "mmt").exists()


def test_an_attached_data_bin_keeps_its_files_and_takes_further_steps(
    binarized, small_corpus, small_databin, tmp_path
):
    folder = binarized("subword_nmt")
    data, model = folder / "data-bin", tmp_path / "save/checkpoint_last.pt"
    before = stock_files(data)
    assert "fairseq-mmt attach" in mmt_refuses("extract", data)

    def attached(split, *flags):
        mmt(*attach(data, split, small_corpus / f"{split}.jsonl", *flags))
        return LinkSet(DataBin.open(data), HUMAN).split("train").fingerprint

    train_links = attached("train", "--images", small_corpus / "images")
    mmt("extract", data, "--backbone", "builtin", "--crop-size", 32)
    words = train_words(data, model.parent, "mmt_transformer_sup_coattention", "--max-update", 1)
    assert "--split valid --links" in refused(*words)
    attached("valid")
    run(*words)
    assert "--split test --links" in run(*generate_words(data, model, "--max-len-b", 3)).err
    assert "--bpe-codes" in mmt_refuses("add-split", data, "new", "--pref", small_corpus / "test")
    assert attached("test", "--bpe-codes", folder / "model") == train_links
    assert "test" in DataBin.open(data).manifest.features["regions.human"].splits
    mmt("add-split", data, "new", "--pref", small_corpus / "test")
    assert (data / "new.en-de.en.bin").read_bytes() == before["test.en-de.en.bin"]
    assert "--links" not in run(*generate_words(data, model, "--max-len-b", 3)).err
    assert "leaves its files alone" in mmt_refuses("add-split", data, "test", "--remove")
    assert "fairseq-mmt made" in mmt_refuses(
        *attach(small_databin, "test", small_corpus / "test.jsonl")
    )
    assert before.items() <= stock_files(data).items()

    for lang, kind in ((lang, kind) for lang in ("en", "de") for kind in ("bin", "idx")):
        shutil.copy(data / f"valid.en-de.{lang}.{kind}", data / f"test.en-de.{lang}.{kind}")
    assert "attach again" in refused(*generate_words(data, model))
    mmt(*attach(data, "test", small_corpus / "valid.jsonl"))
    assert DataBin.open(data).split_entry("test").sentences == 9
