"""What makes the ready translator quick to start: converted weights, tables and few imports."""

import io
import os
import re
import subprocess
import sys
import threading
from unittest.mock import Mock

import numpy as np
import pytest
import simplemma
import transformers
import wordfreq
from PIL import ExifTags, Image

from fairseq_mmt.captions import words
from fairseq_mmt.captions.engines.pieces import load_tokenizer
from fairseq_mmt.common.downloads import opened
from fairseq_mmt.text.word_lists import has_counts, word_list, zipf
from fairseq_mmt.vision import siglip
from fairseq_mmt.vision.image_text import TransformersModel
from fairseq_mmt.vision.onnx_session import Session
from fairseq_mmt.vision.photos import as_photo, full_size
from tests.helpers.mock_server import MockServer
from tests.helpers.tiny_ready import picture

TEXTS = ["eine Robbe (Robbe)", "Wir sehen das Siegel.", "a text that is far too long " * 9]
# Prints the installed packages that the command has imported.
WATCHED = """
import sys
from importlib.metadata import packages_distributions
from fairseq_mmt.cli.main import main
status = main()
owners = packages_distributions()
print(*{each for name in list(sys.modules) for each in owners.get(name, ())}, file=sys.stderr)
sys.exit(status)
"""


def imported_by(*words, blocked=()):
    code = f"import sys; sys.modules.update(dict.fromkeys({blocked!r})){WATCHED}"
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    return done, {*done.stderr.splitlines()[-1].split()} - {*blocked}


def test_a_warm_start_imports_no_torch(ready):
    words = (
        "translate",
        "en-de",
        *ready.flags,
        "--image",
        ready.photo("Robbe"),
        "We see the seal.",
    )
    ready.command(*words)
    done, packages = imported_by(*words)
    assert done.stdout == "Wir sehen die Robbe.\n" and "ctranslate2" in packages
    assert not packages & {"torch", "transformers", "fairseq-fixed", "fairseq"}


@pytest.mark.quick
@pytest.mark.parametrize("error", [ImportError, MemoryError])
def test_a_sound_cache_outlives_a_fault_that_is_not_its_own(tmp_path, error):
    def load(_):
        raise error

    (tmp_path / "weights").touch()
    with pytest.raises(error):
        opened(tmp_path, lambda _: None, load)
    assert (tmp_path / "weights").exists()


def test_a_server_needs_none_of_the_large_packages(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    large = ("torch", "transformers", "spacy", "ctranslate2", "scipy", "sacrebleu", "tokenizers")
    server, table = MockServer(), tmp_path / "in.csv"
    server.says("Ein Hund läuft.")
    picture("Robbe").save(tmp_path / "a.png")
    table.write_text("sentence,image\nA dog runs.,a.png\n")
    flags = ("--server", server.url, "--text-model", "any", "--input", table)
    done, _ = imported_by("translate", "en-de", *flags, blocked=large)
    server.close()
    assert "A dog runs.,a.png,Ein Hund läuft." in done.stdout and server.asked[0].picture
    of_extras = tuple(name for name in large if name != "ctranslate2")
    done, _ = imported_by("translate", "en-de", "A dog runs.", blocked=of_extras)
    assert re.match("error: this needs .* run: bash install.sh", done.stderr)


@pytest.fixture
def converted(ready, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return lambda: siglip.quickest_embedder(str(ready.folder / "siglip"), cpu=True)


def logits(model):
    photos = [picture("Robbe"), picture("Siegel", "Bogen").resize((2000, 3))]
    return model.words(TEXTS) @ np.stack([*map(model.picture, photos)]).T


def test_the_converted_siglip_gives_the_original_s_logits(converted, ready, tmp_path):
    own, original = converted(), TransformersModel(str(ready.folder / "siglip"), cpu=True)
    assert isinstance(own, siglip.ConvertedSiglip) and own.key != original.key
    assert logits(own) == pytest.approx(logits(original), abs=0.4) and np.ptp(logits(own)) > 5

    (text,) = tmp_path.glob("*/image-text-models/siglip-*/text.onnx")
    text.unlink()
    again = converted()
    assert logits(again) == pytest.approx(logits(own)) and not text.exists()
    assert again.words(["new"]) == pytest.approx(own.sentences(["new"])) and text.exists()


def test_a_word_s_vector_does_not_depend_on_its_batch(converted):
    model = converted()
    assert model.sentences(TEXTS)[1] == pytest.approx(model.sentences(TEXTS[1:2])[0], abs=1e-6)


@pytest.mark.quick
def test_the_runtime_s_telemetry_is_turned_off(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", Mock())
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    Session(tmp_path / "picture.onnx", threads=1)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_conversion_that_disagrees_is_not_used(converted, monkeypatch):
    monkeypatch.setattr(Session, "run", lambda _, inputs: np.ones((len(inputs), 1, 32)))
    assert isinstance(converted(), TransformersModel)


def test_a_picture_that_comes_again_is_embedded_once(converted, monkeypatch):
    model, calls = converted(), []
    monkeypatch.setattr(model, "_picture", lambda photo: calls.append(photo) or len(calls))
    assert [model.picture(picture(word)) for word in ("Robbe", "Bogen", "Robbe")] == [1, 2, 1]


def test_a_photograph_may_be_reused_while_it_waits_to_be_embedded(converted):
    model, go, photo = converted(), threading.Event(), picture("Robbe")
    model._background.submit(go.wait)
    waiting = model.picture_soon(photo)
    photo.paste(picture("Bogen"))
    go.set()
    assert waiting() == pytest.approx(converted().picture(picture("Robbe")))
    assert waiting() != pytest.approx(model.picture(photo))


def test_the_tokeniser_splits_as_that_of_transformers(ready):
    own = load_tokenizer(ready.folder / "t5")
    theirs = transformers.AutoTokenizer.from_pretrained(ready.folder / "t5")
    for text in (*TEXTS, " two  spaces, </s> and ж"):
        assert own.tokenize(text) == theirs.tokenize(text)
    assert {*own.all_special_tokens} == {*theirs.all_special_tokens}
    assert (own.eos_token, own.get_vocab()) == (theirs.eos_token, theirs.get_vocab())


@pytest.mark.quick
@pytest.mark.parametrize(("orientation", "size"), [(1, (2401, 1200)), (6, (1200, 2401))])
def test_a_jpeg_that_is_decoded_small_knows_its_size(orientation, size):
    stream, exif = io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    picture("Robbe", "Siegel").resize((2401, 1200)).save(stream, "JPEG", exif=exif)
    small, whole = as_photo(stream.getvalue(), 512), as_photo(stream.getvalue())
    assert min(small.size) == 600 and full_size(small) == full_size(whole) == whole.size == size
    assert np.abs(np.int16(small) - np.int16(whole.resize(small.size))).mean() < 2


@pytest.mark.quick
def test_the_tables_hold_what_their_packages_do():
    for word in ("Häuser", "straße", "lief", "Xylqz"):
        assert words.lemma_of(word, "de") == simplemma.lemmatize(word, "de")
        assert zipf(word, "de") == pytest.approx(wordfreq.zipf_frequency(word, "de"), abs=0.02)
    assert not has_counts("xh") and not words.spellings("xh")


@pytest.mark.quick
def test_a_word_list_is_read_once_and_needs_no_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    listed = {"größer": "groß", "12": "zwölf"}
    assert dict(word_list("regex", "a", lambda: listed)) == listed
    assert dict(word_list("regex", "a", None)) == listed
    next(tmp_path.rglob("*.sqlite")).write_text("damaged")
    assert word_list("regex", "a", lambda: listed).get("größer") == "groß"
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert word_list("regex", "a", lambda: listed) is listed
