"""From a trained model to a table: add-split, prepare --like, evaluate, and the hints between."""

import json
import shlex
import shutil

import pytest

from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.databin.stored.examples import Example
from fairseq_mmt.databin.stored.links import HUMAN, LinkSet
from fairseq_mmt.databin.stored.photo_folders import SplitPhotos
from tests.conftest import demo_flags
from tests.helpers.commands import (
    PLUGIN,
    generate,
    generate_words,
    hypotheses,
    mmt,
    mmt_refuses,
    refused,
    run,
    train,
)
from tests.helpers.files import lines_of, records_of, write


@pytest.fixture(autouse=True)
def own_findings(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return {"XDG_CACHE_HOME": str(tmp_path / "cache")}


@pytest.fixture(scope="session")
def region_model(once, subword_databin):
    flags = ("--max-epoch", 5, "--lr", 1e-2, "--disable-validation", "--no-epoch-checkpoints")
    made = once(
        "subword-gate", lambda to: train(subword_databin, to, "mmt_gru_region_gate", *flags)
    )
    return made / "checkpoint_last.pt"


@pytest.fixture
def data(subword_databin, tmp_path):
    return shutil.copytree(subword_databin, tmp_path / "data-bin")


def follow(message):
    for command in message[message.rindex(": fairseq-mmt") + 2 :].split(" && "):
        run(*shlex.split(command))


def test_an_added_copy_translates_exactly_and_nothing_else_changes(
    data, corpus, region_model, own_findings
):
    before = DataBin.open(data)
    links = [LinkSet(before, HUMAN).split(split).fingerprint for split in before.splits]
    for _ in range(2):
        mmt("add-split", data, "copy", "--pref", corpus / "test")
    mmt("add-split", data, "--commute", corpus / "commute")
    after = DataBin.open(data)
    assert after.splits == [*before.splits, "copy", "commute"]
    assert [LinkSet(after, HUMAN).split(split).fingerprint for split in before.splits] == links
    assert after.manifest.vectors.fingerprint == before.manifest.vectors.fingerprint
    original, copy = (
        generate(data, region_model, "--gen-subset", each) for each in ("test", "copy")
    )
    assert hypotheses(original) == hypotheses(copy)
    assert "another split named" in mmt_refuses(
        "add-split", data, "copy", "--pref", corpus / "valid"
    )

    test, again, pairs = mmt("evaluate", data, region_model, "--json", env=own_findings).json()
    assert test["bleu"] == again["bleu"] > 60 and "sense_right" not in test
    assert test["runs"][0]["wrong_picture"]["verdict"] == "uses the picture"
    assert pairs["runs"][0]["contrastive"]["accuracy"] > 70
    mmt("prepare", *demo_flags(corpus), "--destdir", data, "--overwrite")  # all files are its own


def test_new_words_get_vectors_and_a_split_needs_no_picture(own_databin, trained, tmp_path):
    write(tmp_path / "new.en", "A zebra on the ice.", "A hat.")
    said = mmt("add-split", own_databin, "--pref", tmp_path / "new").out
    assert 'has the split "new"' in said and "zebra" in DataBin.open(own_databin).spellings
    systems = ("explicit_cca", "category_from_word", "sup_coattention", "subregion")
    result = generate(
        own_databin, ":".join(str(trained(s)) for s in systems), "--gen-subset", "new"
    )
    assert "WITHOUT" in result.out and "eis" in hypotheses(result)[0][1]
    write(tmp_path / "other.en", "Ein Zebra läuft")
    assert (
        "not in the dictionary" in mmt("add-split", own_databin, "--pref", tmp_path / "other").err
    )
    assert (
        "not in the dictionary"
        in generate(own_databin, trained("text_only"), "--gen-subset", "other").err
    )


def test_a_split_without_links_gets_automatic_ones(
    data, small_corpus, region_model, open_detector, tmp_path
):
    pictures = [each["image"] for each in records_of((small_corpus / "test.jsonl").read_text())]
    for lang in ("en", "de"):
        shutil.copy(small_corpus / f"test.{lang}", tmp_path / f"new.{lang}")
    (tmp_path / "photos").mkdir()
    for name in pictures:
        shutil.copy(small_corpus / "images" / name, tmp_path / "photos" / f"new-{name}")
    listed = write(tmp_path / "list", *(f"new-{name}" for name in pictures))
    flags = ("add-split", data, "--pref", tmp_path / "new", "--image-list", listed)
    assert "Add their folder to --images" in mmt_refuses(*flags)
    mmt(*flags, "--images", tmp_path / "photos", "--detector", open_detector, "--threshold", 0)
    entry = DataBin.open(data).manifest.features["regions.auto"]
    assert list(entry.splits) == ["new"] and entry.network.crop_size == 64
    found, without = (
        generate(data, region_model, "--gen-subset", "new", *more)
        for more in ((), ("--link-set", HUMAN))
    )
    assert 'its links "auto"' in found.out and hypotheses(found) != hypotheses(without)


def test_a_second_data_bin_inherits_or_is_refused_in_words(data, corpus, region_model, tmp_path):
    flags = (
        "prepare",
        "-s",
        "en",
        "-t",
        "de",
        "--testpref",
        corpus / "test",
        "--images",
        corpus / "images",
    )
    wanted = hypotheses(generate(data, region_model))
    mmt(*flags, "--like", data, "--destdir", tmp_path / "like")
    assert hypotheses(generate(tmp_path / "like", region_model)) == wanted

    second = tmp_path / "second"
    mmt(
        *flags,
        "--srcdict",
        data / "dict.en.txt",
        "--tgtdict",
        data / "dict.de.txt",
        "--destdir",
        second,
    )
    follow(refused(*generate_words(second, region_model)))
    assert hypotheses(generate(second, region_model)) == wanted
    mmt("extract", second, "--backbone", "builtin", "--region-mode", "roi")
    message = refused(*generate_words(second, region_model))
    assert "--region-mode is crop in the checkpoint and roi in the data-bin" in message
    follow(message)
    assert hypotheses(generate(second, region_model)) == wanted

    copied = [shutil.copy(data / f"dict.{lang}.txt", tmp_path) for lang in ("en", "de")]
    mmt(*flags, "--srcdict", copied[0], "--tgtdict", copied[1], "--destdir", tmp_path / "words")
    message = refused(*generate_words(tmp_path / "words", region_model))
    assert "the model had --bpe and the data-bin has whole words" in message


def test_text_only_scores_50_whichever_pictures_are_missing(corpus, trained, databin, tmp_path):
    pairs = records_of((corpus / "commute/src.jsonl").read_text())
    images = shutil.copytree(corpus / "images", tmp_path / "images")
    for at in (0, 3, 4, 5):
        (images / pairs[at]["image"]).unlink()
    flags = (
        "-s",
        "en",
        "-t",
        "de",
        "--like",
        databin,
        "--testpref",
        corpus / "test",
        "--images",
        images,
    )
    mmt(
        "prepare",
        *flags,
        "--commute",
        corpus / "commute",
        "--only-with-images",
        "--destdir",
        tmp_path / "d",
    )
    found = mmt("probe", "contrastive", tmp_path / "d", trained("text_only"), "--json").json()
    assert (found["items"], found["accuracy"]) == (len(pairs) - 6, 50)


def test_one_table_of_seeds_ensembles_and_splits(databin, corpus, trained, own_findings, tmp_path):
    text, proj, conc = map(trained, ("text_only", "explicit_proj", "explicit_conc"))
    words = ["evaluate", databin, "--system", "text", text, "--system", "seeds", proj, conc]
    words += ["--system", "both_", f"{proj}:{conc}", "--lta", corpus / "test.lta", "--no-meteor"]
    records = mmt(*words, "--json", env=own_findings).json()
    by_name = {(each["split"], each["system"]): each for each in records}
    assert len(by_name) == 6 and len(by_name["test", "seeds"]["runs"]) == 2
    assert by_name["test", "both_"]["details"]["lta"]["p"] < 0.01
    assert by_name["commute", "text"]["runs"][0]["contrastive"]["accuracy"] == 50

    kept = next(
        p for p in (tmp_path / "cache").rglob("findings/*") if '"accuracy": 50.0' in p.read_text()
    )
    kept.write_text(kept.read_text().replace('"accuracy": 50.0', '"accuracy": 12.5'))
    latex = mmt(*words, "--format", "latex", env=own_findings).out
    assert "12.50" in latex and r"both\_ & commute" in latex and "uses the labels" in latex

    mmt("export", databin, f"{proj}:{conc}", "--output", tmp_path / "both")
    given = records_of(mmt("inspect", databin, "--split", "valid", "--json").out)
    requests = write(tmp_path / "in.jsonl", *({**each, "image": None} for each in given))
    found = records_of(mmt("translate", tmp_path / "both", "--input", requests, "--json").out)
    wanted = hypotheses(generate(databin, f"{proj}:{conc}", "--gen-subset", "valid", "--beam", 6))
    assert [each["score"] for each in found] == pytest.approx([s for s, _ in wanted], abs=1e-3)


def test_a_runs_own_translations_are_used(driver, small_databin, tmp_path):
    flags = ("--system", "text_only", "--recipe", "demo", "--train-flags=--max-epoch 1")
    driver("run", small_databin, *flags, "--out", tmp_path / "run")
    shutil.copy(small_databin / "mmt/test/reference.txt", tmp_path / "run/test.de")
    words = ("evaluate", small_databin, tmp_path / "run", "--no-meteor", "--json")
    assert json.loads(driver(*words).out)[0]["bleu"] == pytest.approx(100)
    assert json.loads(driver(*words, "--beam", 2).out)[0]["bleu"] < 50


def test_the_ready_translator_is_a_row(ready, small_databin, tmp_path):
    right = ["Wir sehen die Robbe.", "Wir sehen das Siegel."]
    files = {"src.en": ["We see the seal."] * 2, "correct.de": right, "incorrect.de": right[::-1]}
    for name, lines in (files | {"img.order": ["Robbe.png", "Siegel.png"]}).items():
        write(tmp_path / "pairs" / name, *lines)
    mmt(
        "add-split",
        small_databin,
        "--commute",
        tmp_path / "pairs",
        "--images",
        ready.folder,
        "--no-detect",
    )
    words = ("evaluate", small_databin, "en-de", *ready.flags, "--splits", "commute", "--json")
    (found,) = ready.command(*words, "--no-meteor").json()
    assert found["sense_right"] == found["runs"][0]["contrastive"]["accuracy"] == 100


def test_a_wrong_picture_brings_another_label_wherever_it_has_one(databin):
    links = LinkSet(DataBin.open(databin), HUMAN).split("valid")
    for at in range(1, len(links.text)):
        right = Example.of(links, at)
        wrong = right.with_picture_of(at - 1, links)
        offered = set(links.regions["label"][wrong.regions].tolist())
        for was, now in zip(right.links, wrong.links, strict=bool(offered)):
            assert not was["head"] or now["label"] in (offered - {was["label"]} or offered)


@pytest.mark.quick
def test_cocos_pictures_are_found_under_either_name(tmp_path):
    new, old = (
        write(tmp_path / "000000117071.jpg"),
        write(tmp_path / "COCO_val2014_000000000042.jpg"),
    )
    folders = SplitPhotos([tmp_path])
    assert folders.find("COCO_train2014_000000117071.jpg") == new
    assert folders.find("000000000042.jpg") == old
    assert folders.find("COCO_train2014_000000117072.jpg") is None


def test_interactive_splits_words_as_training_did(subword_databin, corpus, tmp_path):
    train(subword_databin, tmp_path, "mmt_gru", "--max-update", 1, "--disable-validation")
    words = (
        "fairseq-interactive",
        subword_databin,
        *PLUGIN,
        "--path",
        tmp_path / "checkpoint_last.pt",
    )
    line = lines_of(corpus / "valid.en")[0]
    said = run(*words, "--max-len-b", 3, stdin=f"{line.capitalize()}\n").out
    source = next(each for each in said.splitlines() if each.startswith("S-0"))
    assert "@@ " in source and source.replace("@@ ", "") == f"S-0\t{line}"
