"""The demo corpus and the models trained on it, each made once for all of pytest's workers."""

import compileall
import os
import shutil
from pathlib import Path

# Before torch is imported anywhere. These models are too small to gain from a second thread.
os.environ["OMP_NUM_THREADS"] = "1"

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from fairseq_mmt import InputError
from fairseq_mmt.research.experiments.systems import find_system
from tests.helpers.commands import PACKAGE, Result, Started, mmt, train
from tests.helpers.described import write_described
from tests.helpers.ready_fixtures import ready  # noqa: F401

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Or, where Python is told to write no bytecode, every command would compile the package again.
compileall.compile_dir(PACKAGE, quiet=2)

# What each system takes to solve the demo. Models that cannot need only its grammar.
EPOCHS = {"subregion": 7, "coattention": 11, "sup_coattention": 10, "decoder_init": 8}
EPOCHS |= dict.fromkeys(["text_only", "links_off", "category_from_word"], 3)
TRANSFORMER_EPOCHS = {"subregion": 14, "selective_attention": 14}


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """``once(name, make)`` gives the folder that ``make`` has filled."""
    own = tmp_path_factory.getbasetemp()
    root = own if worker_id == "master" else own.parent

    def made(name, make):
        folder, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                make(folder)
                done.touch()
        return folder

    return made


@pytest.fixture(scope="session")
def corpus(once):
    return once("corpus", lambda folder: mmt("demo", folder, "--valid-size", 61))


def demo_flags(corpus):
    splits = [(f"--{split}pref", corpus / split) for split in ("train", "valid", "test")]
    flags = ["-s", "en", "-t", "de", "--images", corpus / "images", "--tokenize"]
    return [*flags, *(word for pair in splits for word in pair)]


@pytest.fixture(scope="session")
def databin(once, corpus):
    """Serves every system. Tests that change it take ``own_databin``."""

    def make(folder):
        data, vectors = folder / "data-bin", folder / "vectors.bin"
        mmt("prepare", *demo_flags(corpus), "--commute", corpus / "commute", "--destdir", data)
        mmt("train-vectors", data, vectors, "--dim", 32)
        mmt("vectors", data, vectors)
        mmt("extract", data, "--backbone", "builtin", "--features", "regions", "grid", "pooled")
        mmt("cca", data)
        mmt("cca", data, "--visual", "category")

    return once("demo", make) / "data-bin"


@pytest.fixture(scope="session")
def subword_databin(once, corpus, databin):
    def make(data):
        mmt("prepare", *demo_flags(corpus), "--bpe", 25, "--destdir", data)
        mmt("vectors", data, databin.parent / "vectors.bin")
        mmt("extract", data, "--backbone", "builtin", "--crop-size", 64)

    return once("subwords", make)


@pytest.fixture
def own_databin(databin, tmp_path):
    return shutil.copytree(databin, tmp_path / "data-bin")


@pytest.fixture(scope="session")
def small_corpus(once):
    sizes = ("--train-size", 70, "--valid-size", 9, "--test-size", 7)
    return once("small-corpus", lambda folder: mmt("demo", folder, *sizes))


@pytest.fixture
def small_databin(once, small_corpus, tmp_path):
    """Text and links alone, and the test's own."""
    made = once("small", lambda data: mmt("prepare", *demo_flags(small_corpus), "--destdir", data))
    return shutil.copytree(made, tmp_path / "small")


@pytest.fixture(scope="session")
def trained(once, databin):
    """``trained("explicit_proj")`` gives the checkpoint of a small model of that system."""

    def checkpoint(name, backbone="mmt_gru"):
        system = find_system(name)
        epochs, rate = EPOCHS.get(name, 5), 1e-2
        if backbone == "mmt_transformer":  # at a higher rate it does not learn the words' order
            epochs, rate = TRANSFORMER_EPOCHS.get(name, epochs + 3), 4e-3
        flags = [*system.flags.split(), "--max-epoch", epochs, "--lr", rate, "--warmup-updates", 20]
        flags += ["--lr-scheduler", "polynomial_decay", "--total-num-update", 63 * epochs]
        flags += ["--disable-validation", "--no-epoch-checkpoints"]
        arch = backbone + system.suffix
        folder = once(f"{backbone}-{name}", lambda folder: train(databin, folder, arch, *flags))
        return folder / "checkpoint_last.pt"

    return checkpoint


@pytest.fixture(scope="session")
def described(once, corpus):
    """A corpus with descriptions, its data-bin with choices, and its items of the choice score."""

    def make(folder):
        write_described(corpus, folder)
        mmt("prepare", *demo_flags(folder), "--destdir", folder / "data-bin")
        flags = ["--descriptions", folder / "descriptions.jsonl", "--dictionary", "none"]
        mmt("choices", folder / "data-bin", *flags, "--write-items", folder / "items.jsonl")

    return once("described", make)


@pytest.fixture(scope="session")
def paired(once, described):
    """``blind/`` has a text-only model, and ``data-bin`` the pairs that it made."""

    def make(folder):
        real, data = described / "data-bin", folder / "data-bin"
        flags = ["--max-epoch", 5, "--lr", 1e-2, "--disable-validation", "--no-epoch-checkpoints"]
        train(real, folder / "blind", "mmt_gru", *flags)
        flags = ["--descriptions", described / "descriptions.jsonl", "--destdir", data]
        made = mmt("pairs", real, "--path", folder / "blind/checkpoint_last.pt", *flags)
        (folder / "printed.txt").write_text(made.out, "utf-8")
        mmt("add-split", data, "choices", "--choices", described / "items.jsonl")
        mmt("extract", data, "--backbone", "builtin", "--features", "regions", "pooled")

    return once("paired", make)


@pytest.fixture
def driver(monkeypatch, capsys):
    """Runs ``run``, ``experiment`` or ``pipeline`` here, and what it starts as forks."""
    from fairseq_mmt.cli.main import main

    def run_command(words, log=None, shown=None):
        print("$", *words)
        result = Started(*words).wait()
        print(result.out, result.err)
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("a", encoding="utf-8") as stream:
                stream.write(result.out + result.err)
        if result.status:
            raise InputError(result.err)

    for module in ("run", "data_plan", "pipeline"):
        monkeypatch.setattr(f"fairseq_mmt.research.experiments.{module}.run_command", run_command)

    def drive(*words, status=0):
        result = Result(main([*map(str, words)]), *capsys.readouterr())
        assert result.status == status, result.out[-2000:] + result.err[-4000:]
        return result

    return drive


@pytest.fixture(scope="session")
def real():
    if not os.environ.get("MMT_DATA"):
        pytest.skip("MMT_DATA names no folder of real data")
    return Path(os.environ["MMT_DATA"])


@pytest.fixture(scope="session")
def multi30k(once, real):
    """English to German, with Entities."""
    flags = ["--multi30k", real / "multi30k", "-s", "en", "-t", "de"]
    flags += ["--entities", real / "flickr30k_entities" / "annotations.zip"]
    return once("multi30k", lambda data: mmt("prepare", *flags, "--destdir", data))


@pytest.fixture(scope="session")
def meteor_jar():
    if not (os.environ.get("METEOR_JAR") and shutil.which("java")):
        pytest.skip("METEOR_JAR names no jar, or there is no Java")
    return Path(os.environ["METEOR_JAR"])


@pytest.fixture(scope="session")
def tagger():
    pytest.importorskip("en_core_web_md")


@pytest.fixture
def page():
    """A page of headless Chromium. A script error or a request to the network fails the test."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, faults = browser.new_page(), []
        page.set_default_timeout(20_000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda each: each.url.startswith("http") and faults.append(each.url))
        yield page
        browser.close()
    assert not faults


@pytest.fixture(scope="session")
def open_detector(once, tagger):
    from tests.helpers.tiny_detector import save_tiny_detector

    return once("detector", save_tiny_detector)
