"""The choice score, the labels that ``choices`` finds, and the targets that ``pairs`` writes."""

import gzip
import json
import random
import re
import shutil
from collections import defaultdict
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_mmt import InputError
from fairseq_mmt.databin.corpora.descriptions import read_descriptions
from fairseq_mmt.databin.steps.choices.rivals import sort_candidates
from fairseq_mmt.databin.stored.choice_items import ChoiceItem, read_items
from fairseq_mmt.databin.stored.choices import read_choices
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.splits import StoredSplit
from fairseq_mmt.research.metrics.choices import ChoiceScore
from tests.helpers.commands import mmt, mmt_refuses, train
from tests.helpers.described import RARE, USUAL, guessed
from tests.helpers.files import lines_of, records_of, write

ITEM = {"image": "1.jpg", "sentence": "A hat.", "word": "hat", "answer": "Hut"}
ITEM |= {"right": "hut", "wrong": "mütze"}


def slow_score(items, outputs):
    found = defaultdict(list)
    for item, output in zip(items, outputs, strict=True):
        right, wrong = (re.search(p, output, re.IGNORECASE) for p in (item.right, item.wrong))
        found[item.word, item.answer].append(bool(right and not wrong))
    return 100 * mean(map(mean, found.values()))


def score(items, outputs):
    metric = ChoiceScore(items)
    return metric.score(metric.statistics(outputs, []).sum(axis=0))


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=30))
def test_the_score_is_the_mean_of_each_answers_share_with_a_row_for_each_photograph(rows):
    answers = [("Hut", "Mütze"), ("Mütze", "Hut"), ("Wand", "Mauer"), ("Mauer", "Wand")]
    texts = ["ein Strohhut", "eine MÜTZE an der Wand", "Hut und Mütze", "die Mauer"]
    items = [
        ChoiceItem(**ITEM | {"image": f"{image}.jpg", "answer": a, "right": a, "wrong": b})
        for image, (a, b) in ((image, answers[answer]) for image, answer, _ in rows)
    ]
    outputs = [texts[text] for *_, text in rows]
    assert score(items, outputs) == pytest.approx(slow_score(items, outputs))
    assert len(ChoiceScore(items).statistics(outputs, [])) == len({row[0] for row in rows})


def test_the_commonest_translation_has_its_known_score_on_the_real_items(real):
    items = [item for item in read_items(real / "choices.jsonl") if item.split == "test"]
    answers = defaultdict(list)
    for item in items:
        answers[item.word].append(item.answer)
    outputs = [max(answers[item.word], key=answers[item.word].count) for item in items]
    men = "Fahrer Künstler Student Händler Arbeiter Läufer Musiker Snowboarder Spieler Surfer"
    outputs = [text.replace("masculine", f"{men} Sänger Sportler") for text in outputs]
    assert score(items, outputs) == pytest.approx(41.7, abs=0.05)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"right": "(hut"}, "no regular expression"),
        ({"wrong": "(a{999}){999}"}, "too large"),
        ({"sentence": " "}, "not empty"),
        ({"image": 7}, "image"),
        ({"split": "test."}, "a name like"),
        ({"regions": [{"box": [0, 0, 5, 5], "tokens": [2]}]}, "tokens"),
    ],
)
def test_a_bad_item_is_named_with_its_line(change, cause, tmp_path):
    with pytest.raises(InputError, match=f"items.jsonl, line 2: .*{cause}"):
        read_items(write(tmp_path / "items.jsonl", ITEM, ITEM | change))


def test_items_are_the_same_however_they_were_saved(tmp_path):
    text = "\ufeff" + 2 * (json.dumps(ITEM) + "\r\n") + "\r\n"
    (path := tmp_path / "items.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    assert read_items(path) == [ChoiceItem(**ITEM)] * 2


def test_a_descriptions_language_is_a_code_and_may_name_a_country(tmp_path):
    lines = [{"image": "1.jpg", "lang": lang, "text": lang} for lang in ("DE", "de-AT", "fr")]
    found = read_descriptions(write(tmp_path / "d.jsonl", *lines), "de", ["1.jpg"])
    assert [description.text for description in found["1.jpg"]] == ["DE", "de-AT"]
    with pytest.raises(InputError, match="line 1: lang must be a code"):
        read_descriptions(write(tmp_path / "d.jsonl", lines[0] | {"lang": "German"}), "de", [])


def test_words_that_describers_mix_are_synonyms_and_no_rivals():
    chance, forms = random.Random(1), {name: [name] for name in ("hut", "mütze", "haube")}
    kinds = [["hut"], ["mütze", "mütze", "haube"]] * 100
    pictures = [[{chance.choice(names)} for _ in range(5)] for names in kinds]
    found = sort_candidates(forms, "hut", pictures)
    assert {*found.rivals} == {"hut", "mütze"} and found.synonyms == {"haube": "mütze"}


def test_choices_finds_the_ambiguous_words_and_each_pictures_label(described, corpus):
    choices = read_choices(DataBin.open(described / "data-bin"), "the test")
    words = {w.word: [t.word for t in w.translations] for w in choices.lexicon.words}
    assert {word: {*own} for word, own in words.items()} == {
        thing.word: {thing.german, USUAL[thing.word].german} for thing in RARE
    }
    true = {
        (f"train-{int(line) + 1}.png", word): german
        for word, german, line in map(str.split, lines_of(corpus / "train.lta"))
    }
    assert true == {
        (image, word): words[word][number]
        for image, labels in choices.labels.items()
        for word, number in labels.items()
    }


def test_pairs_mends_the_words_and_their_articles(paired, described, corpus):
    true, targets = lines_of(corpus / "train.de"), lines_of(described / "train.de")
    assert sum(a == b for a, b in zip(true, targets, strict=True)) < 0.5 * len(true)
    stored = StoredSplit(DataBin.open(paired / "data-bin"), "train")
    assert len(stored.references) > 1.15 * len(true)
    nouns = [[w for w in line.split() if not w.startswith("ein")] for line in stored.references]
    assert nouns[: len(true)] == [[w for w in t.split() if not w.startswith("ein")] for t in true]
    assert sum(a == b for a, b in zip(true, stored.references, strict=False)) > 0.9 * len(true)
    printed = (paired / "printed.txt").read_text("utf-8")
    assert float(re.search(r"choice score of ([\d.]+)", printed)[1]) > 95


def test_outputs_are_scored_against_the_items_of_their_split(paired, described, corpus, tmp_path):
    items = [item for item in read_items(described / "items.jsonl") if item.split == "test"]
    references = lines_of(corpus / "test.de")
    true = [references[int(re.search(r"\d+", item.image)[0]) - 1] for item in items]
    flags = ["--data", paired / "data-bin", "--split", "choices", "--baseline", "blind"]
    flags += ["--system", "blind", write(tmp_path / "blind", *map(guessed, true))]
    flags += ["--system", "seeing", write(tmp_path / "seeing", *true)]
    assert [row["choices"] for row in mmt("score", *flags, "--json").json()] == [50, 100]
    assert "+50.00, p < 0.001" in mmt("score", *flags).out


def test_descriptions_that_cannot_serve_are_refused_with_the_cause(described, tmp_path):
    data = shutil.copytree(described / "data-bin", tmp_path / "data-bin")
    records = records_of((described / "descriptions.jsonl").read_text("utf-8"))[:40]

    def refusal(*given):
        path = write(tmp_path / "given.jsonl", *given)
        return mmt_refuses("choices", data, "--descriptions", path, "--dictionary", "none")

    assert "no picture of train in de" in refusal(*(r for r in records if r["lang"] == "en"))
    assert "given.jsonl, line 2" in refusal(records[0], {"image": "1.png", "lang": "de"})
    assert "no word has two translations" in refusal(*records[:4])


def test_pairs_keeps_the_real_pairs(paired, described):
    flags = ["--path", paired / "blind/checkpoint_last.pt", "--overwrite"]
    flags += ["--descriptions", described / "descriptions.jsonl"]
    data = described / "data-bin"
    assert "another folder" in mmt_refuses("pairs", data, *flags, "--destdir", data)


def test_pairs_keeps_the_capitals_of_a_cased_data_bin(described, corpus, tmp_path):
    def cased(line):
        return re.sub(r"(ein\w* )(\w)", lambda m: m[1] + m[2].upper(), line).replace(" .", ".")

    for name in (f"{split}.{end}" for split in ("train", "valid") for end in ("en", "jsonl", "de")):
        lines = lines_of(described / name)[:700]
        write(tmp_path / name, *(map(cased, lines) if name.endswith(".de") else lines))
    data, new = tmp_path / "data-bin", tmp_path / "new"
    flags = ["--trainpref", tmp_path / "train", "--validpref", tmp_path / "valid", "--cased"]
    flags += ["--images", corpus / "images", "--tokenize", "--bpe", 60, "--destdir", data]
    mmt("prepare", "-s", "en", "-t", "de", *flags)
    descriptions = ["--descriptions", described / "descriptions.jsonl"]
    mmt("choices", data, *descriptions, "--dictionary", "none")
    train(data, tmp_path / "run", "mmt_gru", "--max-epoch", 8, "--lr", 1e-2, "--disable-validation")
    model = tmp_path / "run/checkpoint_last.pt"
    mmt("pairs", data, *descriptions, "--path", model, "--destdir", new)
    true = map(cased, lines_of(corpus / "train.de")[:700])
    written = lines_of(new / "mmt/train/raw_reference.txt")
    assert sum(a == b for a, b in zip(true, written, strict=False)) > 0.7 * 700
