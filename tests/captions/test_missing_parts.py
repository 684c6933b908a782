"""A part of the ready translator that cannot be had is named, with all others that are missing."""

import re
import shutil
import sys

import pytest

from fairseq_mmt import InputError
from tests.helpers.files import edit_json, write

FRENCH = ("eng-fra", "eng-deu", "deu-fra", "fra-deu")
DICTIONARIES = "fairseq_mmt.captions.dictionaries"


@pytest.fixture
def offline(ready, monkeypatch, tmp_path):
    """No dictionary is installed, and each mirror is a file that does not exist."""
    for module in ("freedict", "wordnet"):
        monkeypatch.setattr(f"{DICTIONARIES}.{module}._SYSTEM_FOLDERS", ())
    for name in ("FREEDICT", "WORDNET", "SPACY"):
        monkeypatch.setenv(f"MMT_{name}_URL", (tmp_path / "gone").as_uri())
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def error_of(result):
    (error,) = re.findall(r"(?m)^error: .*", result.err)
    assert result.status == 1
    return error


def test_french_with_a_picture_names_all_that_is_missing_at_once(ready, offline, tmp_path):
    model = shutil.copytree(ready.parts["text_model"], tmp_path / "t5")
    french = {"translation_en_to_fr": {"prefix": "french "}}
    edit_json(model / "config.json", task_specific_params=french)
    flags = ("--text-model", model, "--similarity-model", "none", "--tagger", "en_gone")
    flags += ("--image-text-model", "ours/unfetched")
    photo = ("--image", ready.photo("Robbe"))
    for words in (("translate", "en-fr", "We see the seal.", *photo), ("download", "en-fr")):
        error = error_of(ready.command(*words, *flags))
        assert f"apt install {' '.join(f'dict-freedict-{n}' for n in FRENCH)} wordnet-base" in error
        assert "spacy download en_gone" in error and "the model ours/unfetched" in error
        assert "cannot get the dictionary eng-fra" in error and str(model) not in error


def test_a_missing_translator_names_the_other_parts_and_a_single_part_only_itself(ready, offline):
    flags = (*ready.flags[:3], "--dictionary", "eng-gsw", "--wordnet", "none")
    error = error_of(ready.command("download", "en-de", *flags, "--text-model", "ours/unfetched"))
    assert "lacks the dictionary eng-gsw and the model ours/unfetched." in error
    error = error_of(ready.command("download", "en-de", *flags))
    assert "dict-freedict-eng-gsw" in error and "In all" not in error


def pipeline_of(lang, folder):
    """A pipeline with the published one's tokeniser or lemmatiser, which need the packages."""
    import spacy

    spacy.blank("en").to_disk(folder)
    config = spacy.util.load_config(folder / "config.cfg")
    config["nlp"]["lang"] = lang
    if lang == "ja":
        config["nlp"]["tokenizer"] = {"@tokenizers": "spacy.ja.JapaneseTokenizer"}
    elif lang == "zh":
        config["nlp"]["tokenizer"] = {
            "@tokenizers": "spacy.zh.ChineseTokenizer",
            "segmenter": "pkuseg",
        }
        (folder / "tokenizer").unlink()
        write(folder / "tokenizer/cfg", {"segmenter": "pkuseg"})
    else:
        config["nlp"]["pipeline"] = ["lemmas"]
        config["components"]["lemmas"] = {"factory": "lemmatizer", "mode": "pymorphy3"}
    config.to_disk(folder / "config.cfg")
    edit_json(folder / "meta.json", lang=lang)
    return str(folder)


@pytest.mark.parametrize(
    ("lang", "packages"),
    [
        ("ru", "pymorphy3"),
        ("uk", "pymorphy3 pymorphy3-dicts-uk"),
        ("ja", "sudachipy sudachidict-core"),
        ("zh", "spacy-pkuseg"),
    ],
)
def test_a_tagger_names_the_packages_of_its_language(lang, packages, tmp_path, monkeypatch):
    from fairseq_mmt.captions.senses.nouns import NounFinder
    from fairseq_mmt.databin.steps.linking.mentions import Tagger
    from fairseq_mmt.databin.steps.vector_sources import look_up

    for package in packages.split():
        monkeypatch.setitem(sys.modules, package.replace("-", "_"), None)
    pipeline = pipeline_of(lang, tmp_path / "pipeline")
    for load in (
        lambda: NounFinder(pipeline, lang, {}),
        lambda: Tagger(pipeline, lang, phrases=False),
        lambda: look_up(pipeline, ["a"]),
    ):
        with pytest.raises(InputError, match=f"pip install {packages}$"):
            load()
