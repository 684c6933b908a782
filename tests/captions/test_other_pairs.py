"""The families of translators besides T5, their language tags, and each pair's defaults."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from fairseq_mmt import InputError, Translator
from fairseq_mmt.captions.settings import ReadySettings, language_pair
from fairseq_mmt.text.language_tags import LanguageTags
from tests.helpers.files import write
from tests.helpers.mock_server import MockServer
from tests.helpers.tiny_families import SOURCE, TARGETS, save_family, save_marian

NLLB = "eng_Latn arb_Arab arb_Latn ary_Arab kor_Hang pes_Arab prs_Arab zho_Hans zho_Hant swh_Latn"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def text_model(folder, source="en", target="de"):
    from fairseq_mmt.captions.engines.text_model import TextModel

    return TextModel(ReadySettings.of((source, target), {"text_model": folder}))


@pytest.mark.parametrize("family", ["marian", "m2m100", "nllb"])
def test_a_translator_of_several_languages_gets_its_tags(family, tmp_path):
    folder = tmp_path / "model"
    save_family(family, folder)
    for lang, text in TARGETS.items():
        assert text_model(folder, target=lang).translate([SOURCE])[0][0].text == text
    with pytest.raises(InputError, match=r"not en to gsw|lacks the language"):
        text_model(folder, target="gsw")


def test_a_marian_of_one_pair_with_two_vocabularies(once, ready):
    import torch
    import transformers

    folder = once("marian", lambda new: save_marian(new, separate=True))
    model, wanted = text_model(folder), TARGETS["de"]
    assert ready.load(text_model=folder).translate(SOURCE).text == wanted
    assert model.can_write("Hund") and model.target_length(wanted) == 2
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    unlikely = tokenizer(SOURCE, text_target="Hund Ein", return_tensors="pt")
    with torch.no_grad():
        logits = transformers.MarianMTModel.from_pretrained(folder)(**unlikely).logits[0]
    expected = logits.log_softmax(-1).gather(1, unlikely.labels.T)[:, 0].tolist()
    assert model.log_probabilities([(SOURCE, "Hund Ein")])[0] == pytest.approx(expected, abs=0.3)
    for pair in ("en-es", "de-en"):
        with pytest.raises(InputError, match="translates en to de, not"):
            Translator.load(pair, text_model=folder)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("pair", "tag"),
    [
        ("en-ar", "arb_Arab"),
        ("en-ko", "kor_Hang"),
        ("en-fa", "pes_Arab"),
        ("en-sw", "swh_Latn"),
        ("en-zh", "zho_Hans"),
        ("en-zh-Hant", "zho_Hant"),
        ("eng_Latn-ary_Arab", "ary_Arab"),
        ("EN-arb_Latn", "arb_Latn"),
    ],
)
def test_each_way_to_name_a_language_finds_nllbs_tag(pair, tag):
    tokenizer = SimpleNamespace(get_vocab=lambda: dict.fromkeys(NLLB.split(), 0))
    tags = LanguageTags({"model_type": "m2m_100"}, tokenizer, language_pair(Path(pair)), "", "")
    assert (tags.source_tag, tags.target_tag) == (["eng_Latn"], [tag])


@pytest.mark.quick
@pytest.mark.parametrize(
    ("pair", "name", "default"),
    [
        ("en-es", "text_model", "Helsinki-NLP/opus-mt-en-es"),
        ("de-en", "text_model", "Helsinki-NLP/opus-mt-de-en"),
        ("ja-en", "text_model", "Helsinki-NLP/opus-mt-ja-en"),
        ("he-en", "text_model", "Helsinki-NLP/opus-mt-tc-big-he-en"),
        ("en-ro", "dictionary", ("eng-rom",)),
        ("en-sw", "dictionary", ("eng-swh",)),
        ("zh-en", "tagger", "zh_core_web_md"),
    ],
)
def test_a_pair_needs_no_flags(pair, name, default):
    assert getattr(ReadySettings.of(language_pair(Path(pair)), {}), name) == default


@pytest.mark.quick
@pytest.mark.parametrize(
    ("lang", "tag"),
    [
        ("pt", "por"),
        ("pt-PT", "por"),
        ("pt-BR", "pob"),
        ("zh", "cmn_Hans"),
        ("zh-Hans", "cmn_Hans"),
        ("zh-CN", "cmn_Hans"),
        ("zh-TW", "cmn_Hant"),
        ("zh-Hant", "cmn_Hant"),
        ("sr-Latn", "srp_Latn"),
        ("be", "bel"),
    ],
)
def test_a_region_or_a_script_finds_opus_mts_tag(lang, tag):
    codes = "por pob zho cmn cmn_Hans cmn_Hant yue_Hant srp_Cyrl srp_Latn bel bel_Latn"
    tokenizer = SimpleNamespace(get_vocab=lambda: {f">>{code}<<": 0 for code in codes.split()})
    tags = LanguageTags({"model_type": "marian"}, tokenizer, ("en", lang), "", "")
    assert tags.instruction == f">>{tag}<< "


@pytest.mark.quick
@pytest.mark.parametrize("pair", ["en-ja", "en-nb", "en-sr-Latn", "en-ta", "hr-en", "fa-en"])
def test_a_pair_with_no_default_model_is_told_the_way_out(pair):
    with pytest.raises(InputError, match=r"^there is no default model .*m2m100.* or --server\.$"):
        Translator.load(pair, similarity_model="none")


def test_a_pair_that_the_hub_lacks_is_told_the_way_out():
    with closing(MockServer()) as hub:
        env = os.environ | {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"}
        words = [Path(sys.executable).with_name("fairseq-mmt"), "download", "de-ja"]
        words += ["--similarity-model", "none"]
        done = subprocess.run(words, env=env, text=True, capture_output=True, check=False)
    assert done.returncode == 1
    assert "error: there is no default model from German into Japanese. Use" in done.stderr


def test_a_gpu_is_given_cublas_and_without_it_gives_way(ready, monkeypatch, capsys, tmp_path):
    import ctranslate2

    real, asked = ctranslate2.Translator, []
    write(tmp_path / "site/nvidia_cublas_cu12-12.9.dist-info/METADATA", "Name: nvidia-cublas-cu12")
    monkeypatch.syspath_prepend(tmp_path / "site")
    library = str(tmp_path / "site/nvidia/cublas/lib/libcublas.so.12")
    linker = SimpleNamespace(CDLL=asked.append)
    monkeypatch.setattr("fairseq_mmt.captions.engines.cublas.ctypes", linker)

    def fail(*_, **__):
        raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")

    def translator(path, device="cpu", compute_type="default", **threads):
        asked.append((device, compute_type))
        if device == "cuda":
            return SimpleNamespace(translate_batch=fail)
        return real(path, compute_type=compute_type)

    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(
        ctranslate2, "get_supported_compute_types", lambda _: {"float16", "float32"}
    )
    monkeypatch.setattr(ctranslate2, "Translator", translator)
    assert ready.load().translate("We see the dog.").text == "Wir sehen den Hund."
    assert asked == [library, ("cuda", "float32"), ("cpu", "float32")]
    assert "on the CPU. To get that library, run: TORCH=gpu" in capsys.readouterr().err


def test_weights_in_a_bin_file_ask_the_hub_for_nothing(ready, tmp_path):
    import torch
    from safetensors.torch import load_file

    revision, model = "0" * 40, tmp_path / "hub/models--ours--tiny"
    folder = shutil.copytree(ready.parts["text_model"], model / "snapshots" / revision)
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    (model / "refs").mkdir()
    (model / "refs/main").write_text(revision)
    for name in ("adapter_config.json", "model.safetensors"):  # as a first download notes them
        write(model / ".no_exist" / revision / name)
    with closing(MockServer()) as hub:
        env = {"HF_HUB_CACHE": str(model.parent), "HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        # A new interpreter, since these variables are read on import.
        words = [Path(sys.executable).with_name("fairseq-mmt"), "translate", "en-de", *ready.flags]
        words += ["--text-model", "ours/tiny", "We see the dog."]
        found = subprocess.check_output(words, env=os.environ | env, text=True)
    assert found == "Wir sehen den Hund.\n"
    assert [each.path for each in hub.asked] == []
