"""export, translate and Translator."""

import json
import shutil

import pytest
from PIL import Image

from fairseq_mmt import Box, InputError, Region, Request, Translator
from tests.helpers.commands import PACKAGE, generate, hypotheses, mmt, mmt_refuses, train
from tests.helpers.files import edit_json, records_of, write


@pytest.fixture(scope="session")
def exported(once, trained, databin):
    def model(system):
        words = ("export", databin, trained(system), "--output")
        return once(f"exported-{system}", lambda folder: mmt(*words, folder))

    return model


def assert_same_as_generate(translations, generated):
    assert [" ".join(each["tokens"]) for each in translations] == [text for _, text in generated]
    scores = [score for score, _ in generated]
    assert [each["score"] for each in translations] == pytest.approx(scores, abs=1e-3)


@pytest.mark.parametrize(
    "system", ["explicit_proj", "explicit_cca", "category_from_word", "subregion", "region_gate"]
)
def test_translate_gives_the_tokens_of_generate(system, exported, trained, databin, corpus):
    flags = ("--input", corpus / "valid.jsonl", "--images", corpus / "images", "--json")
    found = records_of(mmt("translate", exported(system), *flags, "--batch-size", 25).out)
    log = generate(databin, trained(system), "--gen-subset", "valid", "--beam", 6)
    assert_same_as_generate(found, hypotheses(log))


def test_detected_links_and_subwords_too_with_the_data_bin_gone(
    small_corpus, databin, open_detector, tmp_path
):
    data, model = tmp_path / "data", tmp_path / "model"
    prefixes = ("--trainpref", small_corpus / "train", "--validpref", small_corpus / "valid")
    flags = ("--images", small_corpus / "images", "--sentencepiece", 50, "--destdir", data)
    mmt("prepare", "-s", "en", "-t", "de", *prefixes, *flags)
    mmt("detect", data, "--detector", open_detector, "--threshold", 0)
    mmt("extract", data, "--backbone", "builtin", "--link-set", "auto", "--region-mode", "roi")
    train(data, tmp_path, "mmt_transformer_region_gate", "--link-set", "auto", "--max-epoch", 12)
    flags = ("--gen-subset", "valid", "--beam", 2, "--post-process", "sentencepiece")
    generated = hypotheses(generate(data, tmp_path / "checkpoint_last.pt", *flags))
    mmt("export", data, tmp_path / "checkpoint_last.pt", "--beam", 2, "--output", model)
    shutil.rmtree(data)
    for path in model.iterdir():
        assert str(tmp_path.parent).encode() not in path.read_bytes()
        assert path.suffix in (".json", ".txt", ".safetensors", ".model")
    requests = "".join(
        json.dumps({"sentence": " ".join(each["words"]), "image": each["image"]}) + "\r\n"
        for each in records_of((small_corpus / "valid.jsonl").read_text())
    )
    flags = ("--images", small_corpus / "images", "--detector", open_detector, "--json")
    found = records_of(mmt("translate", model, *flags, stdin=requests).out)
    assert_same_as_generate(found, generated)


def test_the_picture_changes_the_translation(exported, corpus, tmp_path):
    pairs = records_of((corpus / "commute/src.jsonl").read_text())
    hats = {r["regions"][0]["label"]: r for r in pairs if "hat" in r["words"]}
    translator = Translator.load(exported("region_gate"))
    for label, german in (("beanie", "eine mütze"), ("sun hat", "einen hut")):
        path = corpus / "images" / hats[label]["image"]
        regions = [{"box": tuple(hats[label]["regions"][0]["box"]), "tokens": [2, 3]}]
        for image in (path, Image.open(path).convert("RGBA")):
            found = translator.translate("We see a hat on the ice.", image, regions=regions)
            assert str(found) == f"wir sehen {german} auf dem eis."
    flags = ("--image", path, "--regions", json.dumps(regions), "--draw", tmp_path / "links.png")
    assert (
        mmt("translate", exported("region_gate"), *flags, "We see a hat on the ice.").out
        == f"{found}\n"
    )
    assert Image.open(tmp_path / "links.png").width == 560
    (alone,) = translator.translate_all([Request("a tree on the ice .")])
    assert "no photograph" in alone.notes[0] and alone.tokens


def test_a_photograph_in_which_nothing_is_found_still_translates(
    trained, databin, corpus, open_detector, tmp_path
):
    mmt(
        "export",
        databin,
        trained("explicit_proj"),
        "--output",
        tmp_path / "model",
        "--threshold",
        1,
    )
    flags = ("--image", corpus / "images/test-1.png", "--detector", open_detector)
    result = mmt("translate", tmp_path / "model", *flags, "A tree on the sand.")
    assert "auf dem sand" in result.out and "nothing that the sentence names" in result.err


@pytest.mark.parametrize(
    ("sentence", "image", "message"),
    [
        (" ", None, "is empty"),
        ("hat " * 201, None, "over 200 words"),
        ("a hat", "nowhere.jpg", "does not exist"),
        ("a hat", __file__, "does not decode"),
    ],
    ids=["empty", "overlong", "missing", "broken"],
)
def test_bad_requests(exported, sentence, image, message):
    with pytest.raises(InputError, match=message):
        Translator.load(exported("explicit_proj")).translate(sentence, image)


def test_a_bad_line_and_a_damaged_or_future_model_are_named(exported, tmp_path):
    model = shutil.copytree(exported("explicit_proj"), tmp_path / "model")
    lines = write(
        tmp_path / "in.jsonl", {"sentence": "a hat"}, {"sentence": "a", "image": "no.jpg"}
    )
    assert "in.jsonl, line 2: " in mmt_refuses("translate", model, "--input", lines)
    write(model / "dict.de.txt", "hut 1")
    assert "missing or changed" in mmt_refuses("translate", model, "a hat")
    edit_json(model / "config.json", format_version=99)
    assert "Upgrade fairseq_mmt" in mmt_refuses("translate", model, "a hat")


def test_a_table_and_a_bad_row_with_an_exported_model(exported, tmp_path):
    rows = ("id;sentence;image", "1;a hat;no.jpg", "2;We see a tree on the sand.;")
    words = ("translate", exported("explicit_proj"), "--input", write(tmp_path / "in.csv", *rows))
    assert "in.csv, line 2: " in mmt_refuses(*words, "--output", tmp_path / "out.csv")
    header, bad, good = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert header == "id;sentence;image;translation;error;notes" and "does not exist" in bad
    assert "auf dem sand.;;" in good and "no photograph" in good
    lines = write(tmp_path / "in.jsonl", {"id": 7, "sentence": "We see a tree on the sand."})
    (found,) = records_of(mmt(*words[:3], lines).out)
    assert (found["id"], found["translation"]) == (7, good.split(";")[3])


def test_a_result_s_regions_go_back_in_on_the_same_words(exported, corpus):
    translator, photo = Translator.load(exported("region_gate")), corpus / "images/test-1.png"
    sentence = "Here, the man's hat, on the ice."
    first = translator.translate(sentence, photo, regions=[Region(Box(2, 2, 60, 60), tokens=(3,))])
    assert [first.words[at] for at in first.regions[0].heads] == ["hat"]
    again = translator.translate(sentence, photo, regions=first.regions, nbest=3)
    assert (again.regions, again.text) == (first.regions, first.text)
    assert [each.score for each in again.nbest] == sorted({x.score for x in again.nbest})[::-1]
    assert len(again.nbest) == 3
    with pytest.raises(InputError, match="another sentence"):
        translator.translate("We see a dog on the ice, and a tree.", photo, regions=first.regions)
    assert "several sentences" in translator.translate("We see a hat. We see a tree.").notes[-1]


def test_what_only_a_ready_translator_can_do_is_refused_or_noted():
    folder = PACKAGE.parent / "tests/released/v2/exported"
    with pytest.raises(InputError, match="--guess-gender is for a ready translator"):
        Translator.load(folder, guess_gender=True)
    translator = Translator.load(folder, guess_gender=False, glossary=None, beam=1)
    notes = translator.translate("We see a zyzzyva. We see a tree.", formality="du").notes
    assert "zyzzyva" in notes[-3] and '"informal"' in notes[-2] and "several" in notes[-1]
