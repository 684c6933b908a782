"""The ready translator, with tiny parts and once with the real ones."""

import io
import json
import math
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fairseq_mmt import Box, InputError, Region, Request, Translator
from fairseq_mmt.captions.engines.text_model import TextModel
from fairseq_mmt.captions.senses.gender import contradicts, may_guess
from fairseq_mmt.captions.senses.nouns import NounFinder
from fairseq_mmt.vision.siglip import ConvertedSiglip
from tests.helpers.commands import mmt
from tests.helpers.files import write

SEAL, BOTH = "They checked the seal.", "We see the seal and the bow."


def test_the_picture_chooses_the_word_and_says_why(ready, tmp_path):
    words = ("translate", "en-de", *ready.flags, SEAL, "--json", "--draw", tmp_path / "seen.png")
    env = {"XDG_CACHE_HOME": str(ready.folder / "cache")}
    found = mmt(*words, "--image", ready.photo("Robbe"), env=env).json()
    assert found["translation"] == "Sie prüften die Robbe."
    assert found["without_picture"] == "Sie prüften das Siegel."
    (change,) = found["changes"]
    assert (change["word"], change["position"], change["reason"]) == ("seal", 3, "picture")
    assert (change["chosen"], change["instead_of"]) == ("Robbe", "Siegel")
    senses = {each["translation"]: each["score"] for each in change["senses"]}
    assert senses == pytest.approx({"Robbe": 1, "Seehund": 0, "Siegel": 0}, abs=0.1)
    assert [(each["label"], each["heads"]) for each in found["regions"]] == [("Robbe", [3])]
    assert Image.open(tmp_path / "seen.png").width == 560


def test_every_noun_can_change_and_none_does_without_evidence(ready):
    translator = ready.load()
    for photo, german in (
        ("both", "die Robbe und die Schleife"),
        ("Schleife", "das Siegel und die Schleife"),
        ("Siegel", "das Siegel und den Bogen"),
        ("nothing", "das Siegel und den Bogen"),
    ):
        assert translator.translate(BOTH, ready.photo(photo)).text == f"Wir sehen {german}."
    assert translator.translate(BOTH).text == "Wir sehen das Siegel und den Bogen."
    found = translator.translate(f"Hello!\n{SEAL} 😀 We see the dog.", ready.photo("Robbe"))
    assert found.text == "Hallo!\nSie prüften die Robbe. 😀 Wir sehen den Hund."
    assert found.words[found.changes[0].position] == "seal."


def test_a_caption_is_translated_once_and_each_picture_still_chooses(ready, monkeypatch):
    translator, asked = ready.load(), []
    search = TextModel.search
    monkeypatch.setattr(
        TextModel, "search", lambda *given: asked.extend(given[1]) or search(*given)
    )
    requests = [Request(SEAL, ready.photo(word)) for word in ("Siegel", "Robbe", "Siegel")]
    texts = [result.text for result in translator.translate_all(requests, batch_size=1)]
    assert texts == [f"Sie prüften {noun}." for noun in ("das Siegel", "die Robbe", "das Siegel")]
    assert asked.count(SEAL) == 1


def test_a_batchs_words_are_embedded_together(ready, monkeypatch, tmp_path):
    translator, batches = ready.load(), []
    translator.translate("We see the dog.", ready.photo("nothing"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # with no word stored
    sentences = ConvertedSiglip.sentences
    monkeypatch.setattr(ConvertedSiglip, "_opened", lambda self, load: load(self._folder))
    monkeypatch.setattr(
        ConvertedSiglip, "sentences", lambda *given: batches.append(given[1]) or sentences(*given)
    )
    list(translator.translate_all(Request(text, ready.photo("both")) for text in (SEAL, BOTH)))
    (batch,) = batches
    assert {"eine robbe (robbe)", "eine schleife (schleife)"} <= {*batch}


def test_a_click_takes_another_sense(ready):
    translator, photo = ready.load(), ready.photo("Robbe")
    (word,) = translator.translate(SEAL, photo).ambiguous
    assert (word.position, word.chosen) == (3, "Robbe")
    for term, german in (("Seehund", "den Seehund"), ("Siegel", "das Siegel")):
        assert term in [each.translation for each in word.senses]
        found = translator.translate(SEAL, photo, terms={word.position: term})
        assert (found.text, found.ambiguous[0].chosen) == (f"Sie prüften {german}.", term)
    for terms, message in (({1: "x"}, "is no noun"), ({4: "x"}, "0 to 3"), ({3: "\n"}, "one line")):
        with pytest.raises(InputError, match=message):
            translator.translate(SEAL, terms=terms)


def test_a_noun_is_looked_for_in_its_own_box(ready, open_detector):
    translator, photo = ready.load(), ready.photo("both")
    for left, german in ((0, "die Robbe"), (40, "das Siegel")):
        regions = [Region(Box(left, 0, left + 24, 48), tokens=(2, 3))]
        found = translator.translate(SEAL, photo, regions=regions)
        assert found.text == f"Sie prüften {german}."
        assert [each.box for each in found.changes] == [regions[0].box][: not left]
    found = ready.load(detector=open_detector).translate(SEAL, ready.photo("Robbe"))
    assert found.text == "Sie prüften die Robbe." and found.changes[0].box.area < 64 * 48
    assert translator.translate(SEAL, ready.photo("Robbe"), regions=found.regions) == found


def test_gender_is_guessed_only_when_asked_for(ready):
    sentence, woman = "We see the player.", ready.photo("Spielerin")
    assert ready.load().translate(sentence, woman).text == "Wir sehen den Spieler."
    guessing = ready.load(guess_gender=True)
    found = guessing.translate(sentence, woman)
    assert (found.text, found.changes[0].reason) == ("Wir sehen die Spielerin.", "gender")
    assert guessing.translate(sentence, ready.photo("Spieler")).text == "Wir sehen den Spieler."


@pytest.mark.parametrize(
    ("rows", "photo", "german"),
    [
        ("seal\tPlombe\tf", None, "die Plombe"),
        ("\ufeffEnglish;German\r\nSeal;die Plombe\r\n\r\n", "Robbe", "die Plombe"),
        ("note,gender,de,en\nours,f,Plombe,seal", None, "die Plombe"),
        ("seal,Kegelrobbe", None, "die Kegelrobbe"),
        ("seal,Bogen,m\nseal,Schleife,f", None, "den Bogen"),
        ("seal,Bogen,m\nseal,Schleife,f", "Schleife", "die Schleife"),
        ("seal,Schleife,f,add", None, "das Siegel"),
        ("seal,Schleife,f,add", "Schleife", "die Schleife"),
        ("seal,Schleife,f,add", "Robbe", "die Robbe"),
    ],
)
def test_a_glossary_fixes_or_adds_terms(ready, tmp_path, rows, photo, german):
    (tmp_path / "terms.csv").write_bytes(rows.encode())
    found = ready.load(glossary=tmp_path / "terms.csv").translate(
        SEAL, photo and ready.photo(photo)
    )
    assert found.text == f"Sie prüften {german}." and not found.notes


def test_a_stated_gender_is_written_and_outranks_the_picture(ready):
    sentence, man = "We see the player.", ready.photo("Spieler")
    translator = ready.load(guess_gender=True, gender="female")
    assert translator.translate(sentence).text == "Wir sehen die Spielerin."
    assert translator.translate(sentence, man).text == "Wir sehen die Spielerin."
    found = translator.translate(sentence, ready.photo("Spielerin"), gender="male")
    assert found.text == "Wir sehen den Spieler."


@pytest.mark.parametrize(
    ("caption", "is_open", "is_male"),
    [
        ("We see a teacher.", True, False),
        ("My father is a teacher.", False, True),
        ("A teacher ties his shoes.", False, True),
        ("A bearded teacher", False, True),
        ("Tom is a teacher.", False, False),
        ("A teacher talks to a boy.", False, False),
    ],
)
def test_the_caption_outranks_a_guess_and_a_wish(tagger, caption, is_open, is_male):
    nouns = NounFinder("en_core_web_md", "en", {}).nouns(caption)
    (teacher,) = (noun for noun in nouns if noun.text == "teacher")
    assert may_guess(caption, teacher) == is_open
    assert contradicts(caption, teacher, "female") == is_male


def test_the_tagger_finds_the_same_nouns_without_its_list_of_words(tagger, monkeypatch):
    captions = [
        BOTH,
        "Two geese  chase the mice's tails!",
        "Zorblax's wugs (€5) don't fit her feet.",
    ]
    quick = [*map(NounFinder("en_core_web_md", "en", {}).nouns, captions * 2)]
    monkeypatch.setattr("fairseq_mmt.captions.senses.nouns._NOT_NEEDED", {})
    assert quick == [*map(NounFinder("en_core_web_md", "en", {}).nouns, captions * 2)]
    assert all(quick)


def test_a_kept_term_is_told_from_the_word_by_its_case(ready, tmp_path):
    write(tmp_path / "terms.csv", "Seal,Seal")
    for translator in (ready.load(keep="Seal"), ready.load(glossary=tmp_path / "terms.csv")):
        assert translator.translate("We see Seal.").text == "Wir sehen Seal."
        assert translator.translate("We see the seal.").text == "Wir sehen das Siegel."


@pytest.mark.parametrize("name", ["model.bin", "tokenizer.json", "entries.sqlite"])
def test_a_damaged_file_of_the_cache_is_made_again(ready, name, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    ready.load()
    (path,) = tmp_path.rglob(name)
    path.write_bytes(path.read_bytes()[:200])
    assert ready.load().translate(SEAL, ready.photo("Robbe")).text == "Sie prüften die Robbe."


def test_threads_share_one_translator(ready):
    translator, photos = ready.load(), [ready.photo(word) for word in ("Robbe", "Siegel")] * 12
    with ThreadPoolExecutor(6) as pool:
        found = [each.text for each in pool.map(partial(translator.translate, SEAL), photos)]
    assert found == ["Sie prüften die Robbe.", "Sie prüften das Siegel."] * 12


def test_a_fork_is_told_why_it_cannot_translate(ready):
    translator, forks = ready.load(), multiprocessing.get_context("fork")
    translator.translate(SEAL, ready.photo("Robbe"))
    receiver, sender = forks.Pipe(duplex=False)

    def translate():
        try:
            sender.send(translator.translate(SEAL, ready.photo("Robbe")).text)
        except InputError as error:
            sender.send(str(error))

    child = forks.Process(target=translate)
    child.start()
    answer = receiver.recv() if receiver.poll(60) else "it hangs"
    child.kill()
    assert "is a fork" in answer and "spawn" in answer


def test_nothing_of_a_caption_is_dropped_in_silence(ready):
    translator = ready.load()
    assert translator.translate("🎉 We see 東京. #trip").text == "🎉 Wir sehen 東京. #trip"
    assert translator.translate("We see José.").text == "Wir sehen José."
    assert translator.translate("We see </s>.").text == "Wir sehen </s>."
    assert translator.translate("😀 42").text == "😀 42"
    assert "12" in translator.translate("We see 12 dogs.").text  # which its first draft lacks


def test_the_best_few_all_have_the_chosen_word(ready):
    found = ready.load().translate("We see the seal.", ready.photo("Robbe"), nbest=8)
    texts = [each.text for each in found.nbest]
    assert found.nbest[0] == (found.text, found.score) and len(set(texts)) == len(texts) > 1
    assert all("Robbe" in text for text in texts)
    printed = ready.translate(SEAL, "--nbest", 5).out.splitlines()
    assert printed == [each.text for each in ready.load().translate(SEAL, nbest=5).nbest]
    assert 2 < len(printed) <= 5  # the checks may drop some


def test_a_picture_in_any_form(ready):
    path, translator = ready.photo("Robbe"), ready.load()
    pixels = np.asarray(Image.open(path))
    forms = [path, str(path), path.read_bytes(), io.BytesIO(path.read_bytes()), Image.open(path)]
    found = translator.translate_all(Request(SEAL, each) for each in (*forms, pixels, pixels / 255))
    assert [each.text for each in found] == ["Sie prüften die Robbe."] * 7


def test_all_bad_input_is_an_input_error(ready):
    translator, photo = ready.load(), ready.photo("Robbe")
    bad = [Request(each) for each in (None, math.nan, b"a", "", "a\0", "a " * 201, "\udc80")]
    images = ("", math.nan, b"", "no.png", io.StringIO(), np.zeros(3), np.full((4, 4), math.nan))
    bad += [Request(SEAL, each) for each in (*images, np.zeros((0, 0, 3)), ready.folder)]
    bad += [Request(SEAL, photo, each) for each in ("a", [None], [{"box": [0, 0, math.nan, 9]}])]
    bad += [Request(SEAL, photo, size=(0, 0)), None]
    for request in bad:
        found = translator.translate_all([Request(SEAL), request, Request(SEAL)])
        assert next(found).text == "Sie prüften das Siegel."
        with pytest.raises(InputError, match=r"^request 2: "):
            next(found)
    for call in (
        lambda: translator.translate_all([], batch_size=0),
        lambda: translator.translate_all(None),
        lambda: translator.translate(SEAL, nbest=0),
        lambda: ready.load(beam=0),
        lambda: ready.load(lenpen=math.nan),
        lambda: ready.load(backbone="resnet18"),
        lambda: ready.load(text_model=ready.parts["image_text_model"]),
        lambda: ready.load(image_text_model=ready.parts["text_model"]).translate(SEAL, photo),
        lambda: Translator.load(None),
        lambda: Translator.load("en-en"),
        lambda: ready.load(gender="either"),
        lambda: Translator.load("en-fr", **ready.parts),
    ):
        with pytest.raises(InputError):
            call()


def test_a_folder_of_a_ready_name_wins(ready, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("en-de").mkdir()
    assert "no exported model" in ready.command("translate", "en-de", SEAL).err


def test_the_sense_score_and_the_contrastive_probe(ready, tmp_path):
    right = ["Sie prüften die Robbe.", "Sie prüften das Siegel."] * 2
    write(tmp_path / "src.en", *[SEAL] * 4)
    write(tmp_path / "img.order", "Robbe.png", "Siegel.png", "Robbe.png", "Robbe.png")
    write(tmp_path / "correct.de", *right)
    write(tmp_path / "incorrect.de", *right[::-1])
    flags = (tmp_path, "en-de", *ready.flags, "--images", ready.folder, "--json")
    assert ready.command("probe", "contrastive", *flags).json()["accuracy"] == 75
    outputs = ("Das sind Robben", "die Plombe", "Robbe und Siegel", "eine Robbe")
    result = ready.command(
        "score", write(tmp_path / "out", *outputs), "--commute", tmp_path, "--json"
    )
    (found,) = json.loads(result.out)
    assert (found["sense_right"], found["sense_wrong"]) == (25, 25)
    assert found["details"]["sense_right"]["interval"] == [0, 75]


@pytest.mark.downloads
def test_the_real_parts(real, tagger):
    if not Path("/usr/share/dictd/freedict-eng-deu.index").exists():
        pytest.skip("dict-freedict-eng-deu is not installed")
    pairs = real / "commute_pictures/en-de"
    sources, images = ((pairs / name).read_text().splitlines() for name in ("src.en", "img.order"))
    photos = [pairs.parent / "images" / images[at] for at in range(200) if sources[at] == SEAL]
    try:
        translator = Translator.load("en-de")
        wax, animal = (translator.translate(SEAL, photo).text for photo in photos)
    except InputError as error:
        if "huggingface.co" not in str(error):
            raise
        pytest.skip(str(error))
    assert "das Siegel" in wax and ("die Robbe" in animal or "den Seehund" in animal)
    (change,) = translator.translate("An elephant raises its trunk.").changes
    assert (change.chosen, change.reason) == ("Rüssel", "sentence") and "snout" in change.meaning
