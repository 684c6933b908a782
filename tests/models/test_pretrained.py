"""A pretrained translator as the backbone, and cased text."""

import re
import shutil

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from fairseq_mmt import Translator
from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.text.pretrained import by_word
from tests.conftest import demo_flags
from tests.helpers.commands import (
    PLUGIN,
    generate,
    generate_words,
    hypotheses,
    mmt,
    refused,
    run,
    train,
)
from tests.helpers.files import lines_of, records_of, write
from tests.helpers.tiny_families import save_family
from tests.helpers.tiny_ready import save_untrained_t5
from tests.models.test_architectures import VARIANTS, Built


@pytest.fixture(scope="session")
def cased_corpus(once, corpus):
    """The demo with a capital at the start of each line, and its full stop on the last word."""

    def make(folder):
        shutil.copytree(corpus, folder)
        for path in folder.glob("*.de"):
            write(path, *(line.capitalize().replace(" .", ".") for line in lines_of(path)))

    return once("cased-corpus", make)


@pytest.fixture(scope="session")
def t5_databin(once, cased_corpus, databin):
    def make(folder):
        data, base = folder / "data-bin", folder / "t5"
        texts = [line for lang in ("en", "de") for line in lines_of(cased_corpus / f"train.{lang}")]
        save_untrained_t5(base, [text for text in texts if "hut" not in text and "hat" not in text])
        mmt("prepare", *demo_flags(cased_corpus), "--pretrained", base, "--destdir", data)
        mmt("vectors", data, databin.parent / "vectors.bin")
        mmt("extract", data, "--backbone", "builtin", "--features", "regions", "grid", "pooled")
        mmt("cca", data)

    return once("t5", make) / "data-bin"


@pytest.fixture(scope="session")
def finetuned(once, t5_databin):
    flags = ("--max-epoch", 6, "--lr", 1e-2, "--disable-validation", "--no-epoch-checkpoints")
    flags += ("--full-finetuning", "--lr-scheduler", "polynomial_decay", "--total-num-update", 378)
    arch = "mmt_pretrained_explicit_proj"
    return once("finetuned", lambda to: train(t5_databin, to, arch, *flags)) / "checkpoint_last.pt"


def assert_logits_equal(built, batch, base, sources, targets, **languages):
    """Against transformers alone, from the raw text."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(base, **languages)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(base).eval()
    entries = built.model.codec.pretrained.target.entries()
    found = built.model(**batch["net_input"])[0]
    for row, number in enumerate(batch["id"].tolist()):
        encoded = tokenizer(sources[number], text_target=targets[number], return_tensors="pt")
        length = int((batch["target"][row] != built.task.tgt_dict.pad()).sum())
        wanted = network(encoded.input_ids, labels=encoded.labels).logits[0, -length:]
        assert_close(found[row, :length][:, entries], wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", sorted(VARIANTS.keys() - {"cca_of_categories"}))
def test_a_method_starts_as_the_pretrained_model_and_then_learns(name, t5_databin, cased_corpus):
    built = Built(t5_databin, *f"mmt_pretrained{VARIANTS[name]}".split())
    batch, texts = (
        built.batch(built.examples),
        (lines_of(cased_corpus / f"valid.{x}") for x in ("en", "de")),
    )
    sources = [f"german {line}" for line in next(texts)]
    assert_logits_equal(built, batch, t5_databin.parent / "t5", sources, next(texts))

    built.criterion(built.model.train(), built.training_batch())[0].backward()
    trained = {n: each.grad for n, each in built.model.named_parameters() if each.requires_grad}
    assert all(each is not None and each.isfinite().all() for each in trained.values())
    learning = ("lora_B", "imagine" if name == "imagination" else "gain")
    assert all(each.any() for n, each in trained.items() if any(part in n for part in learning))
    saved = set(built.model.state_dict()) - {"_extra_state", "encoder.method.length"}
    assert saved == set(trained) and not any("base_layer" in each for each in saved)


@pytest.mark.parametrize(
    ("family", "prefix", "languages"),
    [
        ("marian", ">>fra<< ", {}),
        ("m2m100", "", {"src_lang": "en", "tgt_lang": "fr"}),
        ("nllb", "", {"src_lang": "eng_Latn", "tgt_lang": "fra_Latn"}),
    ],
)
def test_each_family_keeps_its_logits_and_its_translation(family, prefix, languages, tmp_path):
    base, data = tmp_path / family, tmp_path / "data-bin"
    save_family(family, base)
    sources, targets = ["A dog", "A good dog"] * 3, ["Un chien", "Un chien Un chien"] * 3
    write(tmp_path / "p.en", *sources), write(tmp_path / "p.fr", *targets)
    splits = ("--trainpref", tmp_path / "p", "--validpref", tmp_path / "p")
    mmt("prepare", "-s", "en", "-t", "fr", *splits, "--pretrained", base, "--destdir", data)
    built = Built(data, "mmt_pretrained")
    batch = built.batch(built.examples)
    assert_logits_equal(
        built, batch, base, [prefix + each for each in sources], targets, **languages
    )

    train(data, tmp_path / "run", "mmt_pretrained", "--max-update", 1, "--lr", 1e-5)
    mmt("export", data, tmp_path / "run", "--output", tmp_path / "exported")
    shutil.rmtree(base)
    assert Translator.load(tmp_path / "exported").translate("A dog").text == "Un chien"


def test_it_learns_cased_text_and_an_export_agrees(finetuned, t5_databin, cased_corpus, tmp_path):
    flags = ("--gen-subset", "valid", "--beam", 6, "--max-len-a", 2, "--max-len-b", 10)
    log = generate(t5_databin, finetuned, *flags)
    found, references = hypotheses(log), lines_of(cased_corpus / "valid.de")
    assert all(text[0].isupper() and text[-1] == "." and " ." not in text for _, text in found)
    # A T5 of one layer hardly knows positions: it mixes up two nouns, or writes one twice. Where
    # there is one, a model that cannot see gets half of them right.
    pairs = zip(found, references, strict=True)
    noun = re.compile(r"(?i)\bein\w* (\w+)").findall
    single = [
        noun(text)[:1] == noun(wanted) for (_, text), wanted in pairs if len(noun(wanted)) == 1
    ]
    assert len(single) > 10 and sum(single) > 0.7 * len(single)
    quick = hypotheses(generate(t5_databin, finetuned, *flags, "--quick"))
    agreeing = [(a[0], b[0]) for a, b in zip(found, quick, strict=True) if a[1] == b[1]]
    assert len(agreeing) > 0.8 * len(found)
    assert all(a == pytest.approx(b, abs=0.05) for a, b in agreeing)
    forced = hypotheses(generate(t5_databin, finetuned, *flags[:2], "--score-reference"))
    same = [(a[0], b[0]) for a, b in zip(found, forced, strict=True) if a[1] == b[1]]
    assert all(a == pytest.approx(b, abs=1e-4) for a, b in same)  # with its cache, and without

    scored = mmt(
        "score",
        write(tmp_path / "log", log.out),
        "--data",
        t5_databin,
        "--split",
        "valid",
        "--json",
    )
    evaluated = mmt("evaluate", t5_databin, finetuned, "--splits", "valid", "--no-meteor", "--json")
    assert scored.json()[0]["bleu"] == evaluated.json()[0]["bleu"] > 62
    assert f"BLEU4 = {scored.json()[0]['bleu']:.2f}," in log.out

    mmt("export", t5_databin, finetuned, "--output", tmp_path / "exported")
    given = records_of(mmt("inspect", t5_databin, "--split", "valid", "--json").out)
    lines = zip(given, lines_of(cased_corpus / "valid.en"), strict=True)
    requests = write(
        tmp_path / "in.jsonl", *({**r, "image": None, "sentence": s} for r, s in lines)
    )
    translated = records_of(
        mmt("translate", tmp_path / "exported", "--input", requests, "--json").out
    )
    assert [each["translation"] for each in translated] == [text for _, text in found]


def test_the_recipe_trains_adapters_and_knows_its_base(driver, t5_databin, databin, tmp_path):
    flags = ("--system", "text_only", "--recipe", "finetune", "--splits", "valid")
    driver("run", t5_databin, *flags, "--out", tmp_path / "run", "--train-flags=--max-update 3")
    model = tmp_path / "run/model.pt"
    weights = torch.load(model, weights_only=True)["model"]
    assert all(each.any() for name, each in weights.items() if "lora" in name)
    assert len(lines_of(tmp_path / "run/valid.de")) == 61

    other = shutil.copytree(t5_databin.parent / "t5", tmp_path / "moved")
    words = generate_words(t5_databin, model, "--gen-subset", "valid", "--max-len-b", 3)
    words += ["--model-overrides", {"base_model": str(other)}]
    run(*words)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(t5_databin.parent / "t5")
    network.decoder.final_layer_norm.weight.data += 1
    network.save_pretrained(other)
    assert "pretrained weights" in refused(*words)
    assert "prepare with --pretrained" in refused(*generate_words(databin, model))


def test_an_export_serves_the_ready_translator(ready, tmp_path):
    write(tmp_path / "p.en", "We see the dog."), write(tmp_path / "p.de", "Sie prüften den Hund.")
    data, base = tmp_path / "data-bin", ready.parts["text_model"]
    splits = ("--trainpref", tmp_path / "p", "--validpref", tmp_path / "p")
    mmt("prepare", "-s", "en", "-t", "de", *splits, "--pretrained", base, "--destdir", data)
    flags = ("--max-update", 40, "--disable-validation", "--save-interval", 100)
    train(data, tmp_path / "run", "mmt_pretrained", *flags)
    mmt("export", data, tmp_path / "run", "--output", tmp_path / "exported")
    assert ready.load().translate("We see the dog.").text == "Wir sehen den Hund."
    tuned = ready.load(text_model=tmp_path / "exported")
    assert tuned.translate("We see the dog.").text == "Sie prüften den Hund."


def test_a_model_from_scratch_writes_capitals(cased_corpus, tmp_path):
    data = tmp_path / "data-bin"
    mmt("prepare", *demo_flags(cased_corpus), "--cased", "--bpe", 60, "--destdir", data)
    train(data, tmp_path, "mmt_gru", "--max-epoch", 3, "--lr", 1e-2, "--disable-validation")
    words = ("fairseq-interactive", data, *PLUGIN, "--path", tmp_path / "checkpoint_last.pt")
    ((_, text),) = hypotheses(run(*words, stdin="A tree on the ice.\n"))
    assert text.startswith("Ein") and text.endswith("auf dem eis.")
    assert lines_of(data / "mmt/valid/reference.txt")[0].islower()


def test_multi30k_is_cased_line_by_line(real, tmp_path):
    flags = ("-s", "en", "-t", "de", "--multi30k", real / "multi30k")
    mmt("prepare", *flags, "--cased", "--destdir", tmp_path / "data-bin")
    assert "\nMann " in DataBin.open(tmp_path / "data-bin").checked("dict.de.txt").read_text(
        "utf-8"
    )


@pytest.mark.quick
@given(
    st.lists(st.lists(st.text("abÄ'.", min_size=1, max_size=3), min_size=1, max_size=3), max_size=6)
)
def test_each_piece_goes_to_the_word_that_it_spells(words):
    own = [["▁" + first, *rest] for first, *rest in words]
    normalized = ["".join(each).lower().replace("'", "&apos;") for each in words]
    assert by_word([piece for each in own for piece in each], normalized) == own
