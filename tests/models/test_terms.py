"""ExplicitTerms, from the command that finds the terms to a model that writes them."""

import json
import shutil

import pytest

from fairseq_mmt import InputError, Translator
from fairseq_mmt.captions.engines.specifying import Specifier
from fairseq_mmt.captions.grammar import grammar_of
from fairseq_mmt.captions.grammar.base import Term
from fairseq_mmt.captions.values import Candidate, Noun, TermChange
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.terms import read_terms
from tests.conftest import demo_flags
from tests.helpers.commands import (
    generate,
    generate_words,
    hypotheses,
    mmt,
    refused,
    train,
    train_words,
)
from tests.helpers.files import lines_of, write
from tests.helpers.tiny_ready import CORPUS, fit_translator, save_dictionary
from tests.models.test_architectures import Built

NOUNS = {"bat": "Fledermaus Schläger", "hat": "Hut Mütze", "cup": "Tasse Pokal"}
NOUNS |= {"crane": "Kran Kranich", "player": "Spieler Spielerin"}
BLIND = ("--wordnet", "none", "--similarity-model", "none")


def dictionary_flags(folder):
    entries = [(en, f"{en} /x/\n{de} <n>\n") for en, own in NOUNS.items() for de in own.split()]
    return "--dictionary", save_dictionary(folder, entries), *BLIND


@pytest.fixture(scope="session")
def terms_run(once, corpus, tagger):
    def make(folder):
        data = folder / "data-bin"
        mmt("prepare", *demo_flags(corpus), "--destdir", data)
        mmt("terms", data, "--oracle", *dictionary_flags(folder))
        flags = ("--max-epoch", 6, "--lr", 1e-2, "--no-epoch-checkpoints", "--validate-interval", 6)
        train(data, folder, "mmt_gru_explicit_terms", *flags, "--term-dropout", 0.2)

    return once("terms", make)


def test_a_term_is_the_lemma_in_the_reference_and_stands_on_its_noun(terms_run):
    data = terms_run / "data-bin"
    terms = read_terms(DataBin.open(data), "train", "references", "")
    sources, references = (lines_of(data / f"mmt/train/{n}.txt") for n in ("source", "reference"))
    assert sum(map(len, terms)) > len(terms)
    for own, source, reference in zip(terms, sources, references, strict=True):
        for at, term in own.items():
            assert term in NOUNS[source.split()[at]].split() and term.lower() in reference


def test_the_model_writes_its_terms_and_gets_an_oracles_only_on_request(terms_run, tmp_path):
    data, model = terms_run / "data-bin", terms_run / "checkpoint_last.pt"
    references = lines_of(data / "mmt/test/reference.txt")

    def exact(terms):
        found = hypotheses(generate(data, model, "--terms", terms, "--beam", 1))
        return sum(found[at][1] == line for at, line in enumerate(references)) / len(references)

    assert exact("oracle") > exact("none") + 0.3
    message = refused(*generate_words(data, model))
    assert "needs terms from the senses of test" in message and "--oracle" not in message

    mmt("export", data, model, "--output", tmp_path / "model")
    translator = Translator.load(tmp_path / "model")
    for term, german in (("Hut", "ein hut"), ("Mütze", "eine mütze")):
        found = translator.translate("A hat, on the grass.", terms={1: term})
        assert found.text.lower().startswith(german)


def test_a_test_sets_terms_come_from_its_pictures_and_go_stale(ready, tmp_path):
    sources = ["We see the seal.", "They checked the seal.", "We see the seal's dog."]
    references = ["Wir sehen das Siegel.", "Sie prüften die Robbe.", "Wir sehen den Hund."]
    photos = shutil.copytree(ready.folder, tmp_path / "photos", ignore=lambda _, names: [
        name for name in names if not name.endswith(".png")
    ])  # fmt: skip
    for split in ("train", "valid", "test"):
        write(tmp_path / f"{split}.en", *sources)
        write(tmp_path / f"{split}.de", *references)
        images = ("Robbe.png", "nothing.png", "Robbe.png")
        write(tmp_path / f"{split}.jsonl", *(json.dumps({"image": each}) for each in images))
    flags = [f"--{split}pref={tmp_path / split}" for split in ("train", "valid", "test")]
    data = tmp_path / "data-bin"
    mmt(
        "prepare",
        "-s",
        "en",
        "-t",
        "de",
        *flags,
        "--tokenize",
        "--images",
        photos,
        "--destdir",
        data,
    )

    def made():
        result = ready.command("terms", data, *ready.flags[1:])
        assert result.status == 0, result.err
        return result.out, read_terms(DataBin.open(data), "test", "senses", "")

    assert made()[1] == [{3: "Robbe"}, {}, {3: "Robbe"}]
    assert "test has its terms from the senses already" in made()[0]
    shutil.copyfile(photos / "Siegel.png", photos / "Robbe.png")
    assert made()[1][0] == {3: "Siegel"}
    write(tmp_path / "test.en", *reversed(sources))
    mmt("add-split", data, "test", "--pref", tmp_path / "test", "--replace")
    with pytest.raises(InputError, match=r"none for these sentences.*terms .* --splits test"):
        read_terms(DataBin.open(data), "test", "senses", "")


def test_training_varies_the_terms_and_validation_has_none(terms_run):
    built = Built(terms_run / "data-bin", "mmt_transformer_explicit_terms", "--term-decoys", 0.5)
    built.task.load_dataset("train")
    dataset, words = built.task.dataset("train"), built.task.src_dict
    items = [dataset[at]["source"].tolist() for at in range(400)]
    stored = [dataset.dataset.src[at].tolist() for at in range(400)]
    given = [at for at, tokens in enumerate(items) if words.bos() in tokens]
    swapped = [at for at, own in enumerate(items) if [t for t in own if t] != stored[at]]
    assert 100 < len(given) < 250 and len(swapped) > 10 and {*swapped} < {*given}
    assert not any(words.bos() in built.dataset[at]["source"] for at in range(50))
    built.criterion(built.model.train(), built.training_batch())[0].backward()


def test_what_cannot_work_is_refused(terms_run, small_databin, trained, tmp_path):
    words = train_words(small_databin, tmp_path, "mmt_gru_explicit_terms")
    assert f"fairseq-mmt terms {small_databin} --splits train" in refused(*words)
    both = f"{terms_run / 'checkpoint_last.pt'}:{trained('text_only')}"
    assert "only some of them read terms" in refused(*generate_words(terms_run / "data-bin", both))


def test_a_fine_tuned_model_is_an_engine_with_a_glossary(ready, tmp_path):
    import transformers

    # Only by reading its term can it come to write "Hallo".
    pairs = CORPUS | {"We see the seal = Robbe |.": "Hallo die Robbe."}
    tokenizer = transformers.AutoTokenizer.from_pretrained(ready.folder / "t5")
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(ready.folder / "t5")
    ids = tokenizer([f"german {each}" for each in pairs]), tokenizer([*pairs.values()])
    fit_translator(network, tokenizer, *(each.input_ids for each in ids), tmp_path / "t5")
    write(tmp_path / "train.en", "We see the seal.")
    write(tmp_path / "train.de", "Wir sehen die Robbe.")
    data, splits = tmp_path / "bin", (f"--{s}pref={tmp_path / 'train'}" for s in ("train", "valid"))
    mmt(
        "prepare",
        "-s",
        "en",
        "-t",
        "de",
        *splits,
        "--pretrained",
        tmp_path / "t5",
        "--destdir",
        data,
    )
    assert ready.command("terms", data, *ready.flags[1:]).status == 0

    flags = ("mmt_pretrained_explicit_terms", "--plain-sentences", 0, "--term-dropout", 0)
    built = Built(data, *flags, examples=1)
    built.task.load_dataset("train")
    pieces = built.task.src_dict.string(built.task.dataset("train")[0]["source"]).split()
    assert pieces == tokenizer.tokenize("We see the seal = Robbe |.")

    train(data, tmp_path, *flags, "--max-update", 1, "--lr", 1e-6, "--disable-validation")
    mmt("export", data, tmp_path / "checkpoint_last.pt", "--output", tmp_path / "model")
    found = ready.load(text_model=tmp_path / "model").translate(
        "We see the seal.", ready.photo("Robbe")
    )
    assert (found.text, found.without_picture) == ("Hallo die Robbe.", "Wir sehen das Siegel.")
    parts = {name: each for name, each in ready.parts.items() if name != "text_model"}
    write(tmp_path / "terms.csv", "seal,Robbe")
    translator = Translator.load(tmp_path / "model", **parts, glossary=tmp_path / "terms.csv")
    assert translator.translate("We see the seal.").text == "Hallo die Robbe."


@pytest.mark.quick
def test_a_translation_must_have_every_term_and_no_mark():
    class Model:
        beam = 3

        def translate(self, sources, nbest):
            assert sources == ["Bats = Fledermaus | and a bow = Schleife |."]
            texts = ["Fledermäuse, ein Bogen.", "Fledermaus | Schleife.", "Fledermäuse, Schleife."]
            return [[*map(Candidate, texts)]]

    bats, bow = (
        Noun(text, at, "", False, text, 0, False, None, False)
        for text, at in (("Bats", 0), ("bow", 11))
    )
    specifier, others = (
        Specifier(Model(), grammar_of("de"), ("en", "de")),
        {bats: Term("Fledermaus")},
    )
    found = specifier.rewritten(
        TermChange("Bats and a bow.", bow, "", None, Term("Schleife"), others)
    )
    assert found == "Fledermäuse, Schleife."
