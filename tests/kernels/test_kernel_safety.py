"""The kernels and their caches, in a host program or on a machine that is not as usual."""

import errno
import os
import shutil
import sqlite3
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.testing import assert_close

from fairseq_mmt import Translator
from fairseq_mmt.common.files import file_state
from fairseq_mmt.kernels import native, panels, recurrence, search_step
from fairseq_mmt.kernels.generator import FastGenerator, speed_up
from fairseq_mmt.kernels.int8 import Int8Matrix
from fairseq_mmt.modules.conditional_gru import ConditionalGru, PictureMemory
from fairseq_mmt.modules.gru import BidirectionalGru
from fairseq_mmt.modules.translation_loss import translation_loss
from fairseq_mmt.vision.image_text import TransformersModel
from tests.helpers.commands import PACKAGE
from tests.helpers.twins import seeded_with_kernels  # noqa: F401
from tests.kernels.test_compiled_kernels import LENGTHS, floats, needs_compiler, searching

pytestmark = needs_compiler
OTHER_DTYPES = pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16], ids=str)
WORDS = ["eine Robbe", "ein Siegel"]


@contextmanager
def by_default(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@OTHER_DTYPES
@pytest.mark.quick
def test_no_kernel_depends_on_the_default_dtype(dtype):
    from fairseq.sequence_generator import SequenceGenerator

    encoder, decoder = BidirectionalGru(3, 4, 1), ConditionalGru(3, 8, 20, PictureMemory(6, True))
    source, picture = floats(LENGTHS, 3), floats([1] * len(LENGTHS), 6)
    weight, models, words, sample = torch.randn(30, 20), *searching("mmt_gru")

    def results():
        encoded = source._replace(states=encoder(*source))
        found = decoder(source.states, decoder.project(encoded, picture), mask=source.mask)
        states = found.states[source.mask]
        loss, _ = translation_loss(states, weight, None, torch.arange(len(states)) % 30, 0.1)
        matrix = Int8Matrix(weight)
        rounded = matrix.backward(matrix.forward(states.detach(), None))
        search = speed_up(SequenceGenerator(models, words, 2, max_len_b=4))
        gradients = torch.autograd.grad(loss, [source.states, picture.states])
        return loss, gradients, rounded, search.generate(models, sample)

    wanted = results()
    with by_default(dtype):
        assert_close(results(), wanted, atol=0, rtol=0)


@pytest.mark.quick
@torch.no_grad()
def test_a_kernel_refuses_an_array_that_it_would_misread():
    ones, mask = torch.ones, torch.ones(2, 3, dtype=torch.bool)
    matrix, generator = Int8Matrix(ones(4, 5)), FastGenerator.__new__(FastGenerator)
    vars(generator).update(beam_size=1, pad=1, eos=2, unk=3, unk_penalty=0)
    gru, decoder = BidirectionalGru(3, 4, 1), ConditionalGru(3, 8, 4)
    gru.bias_hh_l0.data = ones(11)
    memories = decoder.project(floats([3, 3], 8), None)
    endings, keys = torch.zeros(2, dtype=torch.int8), ones(2, 3, 4)
    for misuse in (
        lambda: Int8Matrix(ones(4, 5).double()),
        lambda: matrix.forward(ones(2, 5).double(), None),
        lambda: matrix.forward(ones(2, 5), ones(3)),
        lambda: matrix.forward(ones(2, 5), ones(4).double()),
        lambda: matrix.backward(ones(2, 3)),
        lambda: panels.as_panels(ones(4, 5).double()),
        lambda: panels._PanelMatrix(ones(4, 5)).forward(ones(2, 5), ones(3)),
        lambda: search_step.compiled_cell(ones(2, 12).double(), ones(2, 12), ones(2, 4)),
        lambda: search_step.compiled_read(keys, keys, mask, ones(3), ones(2, 4)),
        lambda: generator._best(ones(2, 9), ones(2).bool(), ones(2).double(), endings),
        lambda: generator._best(ones(2, 3), ones(2).bool(), ones(2), endings),
        lambda: recurrence.compiled_encoder(gru, ones(2, 3, 3), mask),
        lambda: recurrence.compiled_encoder(BidirectionalGru(3, 4, 1), ones(2, 5, 3), mask),
        lambda: decoder(ones(2, 3, 3), memories, ones(2, 3), mask),
        lambda: native.call("cells", 0, 0, ones(1), None, None, None),
        lambda: native.Array(ones(3, 2).T, 2, 3),
    ):
        with pytest.raises(ValueError, match="kernel"):
            misuse()


@pytest.fixture
def load_library(monkeypatch, tmp_path):
    """As a new process does, from a source that compiles at once. Returns the cache's libraries."""
    from fairseq_mmt.kernels import compiling

    (tmp_path / "c").mkdir()
    (tmp_path / "c/answer.c").write_text("int answer(void) { return 42; }")
    monkeypatch.setattr(compiling, "_SOURCES", tmp_path / "c")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("CC", "gcc")

    def load():
        assert compiling.load_library().answer() == 42
        return sorted(tmp_path.glob("cache/**/*.so"))

    return load


@pytest.mark.quick
def test_the_library_is_kept_for_one_compiler_and_libc(load_library, monkeypatch, tmp_path):
    wrapper, version = tmp_path / "cc", tmp_path / "version"
    wrapper.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec cat {version}\nexec gcc "$@"\n')
    wrapper.chmod(0o755), version.write_text("1"), monkeypatch.setenv("CC", str(wrapper))
    (first,) = load_library()
    state = file_state(first)
    assert load_library() == [first] and file_state(first) == state
    version.write_text("2")
    assert len(load_library()) == 2
    monkeypatch.setattr("platform.libc_ver", lambda: ("glibc", "1.0"))
    assert len(load_library()) == 3


@pytest.mark.quick
@pytest.mark.parametrize("kept", [0, 0.3, None], ids=["empty", "cut", "gone"])
def test_a_damaged_library_is_made_again(kept, load_library, monkeypatch, tmp_path):
    (made,) = load_library()
    # A copy, as this process has the first one in memory.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "other"))
    shutil.copytree(tmp_path / "cache", tmp_path / "other")
    (copy,), whole = tmp_path.glob("other/**/*.so"), made.read_bytes()
    copy.unlink() if kept is None else copy.write_bytes(whole[: int(kept * len(whole))])
    load_library()
    assert len(copy.read_bytes()) == len(whole)


@pytest.mark.quick
@pytest.mark.parametrize("cause", [errno.EROFS, errno.ENOSPC])
def test_the_library_needs_no_cache(cause, load_library, monkeypatch, capsys):
    make_folder = Path.mkdir

    def refuse(folder, *flags, **options):
        if "cache" in folder.parts:
            raise OSError(cause, os.strerror(cause))
        make_folder(folder, *flags, **options)

    monkeypatch.setattr(Path, "mkdir", refuse)
    assert not load_library() and os.strerror(cause) in capsys.readouterr().err


@pytest.mark.quick
@pytest.mark.parametrize("compiler", ['"', "false", "true", "/missing/cc", "gcc -fno-such-flag"])
def test_a_bad_compiler_is_named_and_the_twins_run(compiler, load_library, monkeypatch, capsys):
    monkeypatch.setenv("CC", compiler)
    assert native._library.__wrapped__() is None
    assert f"CC is {compiler}" in capsys.readouterr().err


@OTHER_DTYPES
def test_an_export_translates_alike_under_any_default_dtype(dtype):
    def translated():
        model = Translator.load(PACKAGE.parent / "tests/released/v1/methods/exported")
        found = model.translate("a bat on the grass .")
        return found.text, found.score

    wanted = translated()
    with by_default(dtype):
        assert translated() == wanted


@pytest.fixture
def image_text(ready, monkeypatch, tmp_path):
    """Loads the model anew, with an empty cache at first."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda name=ready.folder / "siglip": TransformersModel(str(name), cpu=True)


@OTHER_DTYPES
def test_a_hosts_precision_reaches_no_stored_word(dtype, image_text):
    model, photo = image_text(), Image.new("RGB", (16, 16), "red")
    wanted = model.sentences(WORDS), model.picture(photo)
    with by_default(dtype), torch.autocast("cpu", torch.bfloat16):
        model = image_text()
        assert_close((model.words(WORDS), model.picture(photo)), wanted, atol=0, rtol=0)
    assert_close(image_text().words(WORDS), wanted[0], atol=0, rtol=0)


def test_each_revision_of_a_published_model_has_its_own_words(
    image_text, ready, monkeypatch, tmp_path
):
    from safetensors.torch import load_file, save_file

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    published, found = tmp_path / "models--tiny--siglip", []
    (published / "refs").mkdir(parents=True)
    for sign, revision in ((1, "a" * 40), (-1, "b" * 40)):
        folder = shutil.copytree(ready.folder / "siglip", published / "snapshots" / revision)
        weights = load_file(ready.folder / "siglip/model.safetensors")
        weights = {
            name: sign * w if "text_model.head" in name else w for name, w in weights.items()
        }
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
        (published / "refs/main").write_text(revision)
        found.append(image_text("tiny/siglip").words(WORDS))
    assert_close(found[1], -found[0])


@pytest.mark.parametrize("damage", ["cut", "noise", "one value"])
def test_damaged_words_are_made_again(damage, image_text, tmp_path):
    wanted = image_text().words(WORDS)
    (path,) = tmp_path.glob("cache/**/*.sqlite")
    whole, vector = path.read_bytes(), wanted[0].tobytes()
    changed = whole.replace(vector, np.float32(9).tobytes() + vector[4:])
    path.write_bytes({"cut": whole[:5000], "noise": whole[::-1], "one value": changed}[damage])
    assert_close(image_text().words(WORDS), wanted)
    model = image_text()
    model.sentences = None  # so the words must come from the disk
    assert_close(model.words(WORDS), wanted)


@pytest.mark.parametrize("fault", ["no folder", "max_page_count = 1", "query_only = on"])
def test_words_need_no_cache(fault, image_text, monkeypatch, tmp_path, capsys):
    """With those settings SQLite fails as on a full disk, and on a read-only one."""
    connect = sqlite3.connect

    def limited(*words, **options):
        (database := connect(*words, **options)).execute(f"PRAGMA {fault}")
        return database

    if fault == "no folder":
        (tmp_path / "cache").touch()
    else:
        monkeypatch.setattr(sqlite3, "connect", limited)
    model = image_text()
    for words in (WORDS, ["ein Hund"]):
        assert_close(model.words(words), model.sentences(words))
    assert capsys.readouterr().err.count("XDG_CACHE_HOME") == 1
