"""What evaluate, report and a grid have found is used again only while all its causes hold."""

import json
import shutil
from pathlib import Path

import pytest

from fairseq_mmt.research.experiments import evaluator
from fairseq_mmt.research.experiments.evaluator import Evaluator
from tests.helpers.files import lines_of, write
from tests.helpers.places import ROOT

pytestmark = pytest.mark.quick
RELEASED = ROOT / "tests/released/v1/methods"
FLAGS = ("--shuffles", 1, "--beam", 1, "--max-len-b", 3, "--no-meteor", "--resamples", 1)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("FAIRSEQ_MMT_KERNELS", raising=False)
    return shutil.copytree(RELEASED / "data-bin", tmp_path / "data-bin")


@pytest.fixture
def examined(monkeypatch):
    """Has an entry for each time that a model was really run."""
    calls, examine = [], evaluator.examine
    monkeypatch.setattr(evaluator, "examine", lambda *given: calls.append(1) or examine(*given))
    return calls


def test_each_cause_outdates_the_findings(driver, data, examined, tmp_path, monkeypatch):
    from fairseq_mmt.research.experiments import findings_cache

    def is_run_anew():
        examined.clear()
        driver("evaluate", data, RELEASED / "mmt_gru.pt", "--splits", "valid", *FLAGS)
        return bool(examined)

    assert is_run_anew() and not is_run_anew()
    monkeypatch.setenv("FAIRSEQ_MMT_KERNELS", "off")
    assert is_run_anew()
    for name in ("_code_of", "_installed"):
        monkeypatch.setattr(findings_cache, name, lambda *_: "other")
        assert is_run_anew()
    for path in (tmp_path / "cache/fairseq_mmt/findings").iterdir():
        path.write_text("{")
    assert is_run_anew() and not is_run_anew()
    write(data / "dict.de.txt", *lines_of(data / "dict.de.txt")[::-1])
    words = ("evaluate", data, RELEASED / "mmt_gru.pt", "--splits", "valid", *FLAGS)
    assert "dict.de.txt" in driver(*words, status=1).err


def test_an_edit_of_any_source_file_is_other_code(tmp_path, monkeypatch):
    from fairseq_mmt.research.experiments.findings_cache import _code_of

    write(tmp_path / "own_method/__init__.py")
    monkeypatch.syspath_prepend(tmp_path)
    __import__("own_method")
    seen = set()
    for name, line in (("a/b.py", "x = 1"), ("a/b.py", "x = 2"), ("c/loop.c", "int x;")):
        write(tmp_path / "own_method" / name, line)
        seen.add(_code_of.__wrapped__("own_method"))
    assert len(seen) == 3


def test_the_lack_of_pictures_is_told_on_every_call(driver, data, examined, tmp_path):
    from fairseq_mmt.databin.stored.databin import DataBin

    with DataBin.open(data).updating() as manifest:
        manifest.vectors, manifest.image_folders = None, []  # they were on another machine
    write(tmp_path / "bare.en", "a hat .", "a cup .")
    write(tmp_path / "bare.de", "ein hut .", "eine tasse .")
    driver("add-split", data, "--pref", tmp_path / "bare")
    for _ in range(2):
        result = driver("evaluate", data, RELEASED / "mmt_gru_decoder_init.pt", *FLAGS)
        for said in (result.out, result.err):
            assert "bare: 2 of 2 sentences are translated without a picture" in said
    assert len(examined) == 1


def test_a_grids_findings_follow_the_references(driver, examined, tmp_path, monkeypatch):
    for split in ("train", "valid", "test"):
        write(tmp_path / f"{split}.en", "a hat", "a cup")
        write(tmp_path / f"{split}.de", "ein hut", "eine tasse")
    own = {f"{split}pref": str(tmp_path / split) for split in ("train", "valid", "test")}
    runs = {"data": "own", "langs": "de", "systems": "text_only", "recipe": "demo"}
    runs["train_flags"] = {"max-epoch": 1, "disable-validation": "true"}
    grid = {"out": str(tmp_path), "data": {"own": {"prepare": own}}, "runs": [runs]}
    grid = write(tmp_path / "grid.yaml", grid)
    driver("experiment", grid)
    driver("experiment", grid)
    assert len(examined) == 1
    write(tmp_path / "test.de", "eine tasse", "ein hut")
    driver("experiment", grid, "--prepare")
    assert "left out of the report" in driver("experiment", grid, "--tables").err
    assert "fairseq-train" not in driver("experiment", grid).out and len(examined) == 2

    kept = tmp_path / "own-de/text_only-demo-seed1/findings.json"
    outputs = json.loads(kept.read_text())["outputs"]
    write(kept, {"link_set": "human", "outputs": outputs, "state": "as the first release had it"})
    assert "report.html" in driver("experiment", grid, "--tables").out


def test_the_ready_translator_reads_its_parts_as_they_are_now(ready, data, tmp_path, monkeypatch):
    from fairseq_mmt.databin.stored.databin import DataBin
    from fairseq_mmt.research.evaluation import ready_findings

    with DataBin.open(data).updating() as manifest:
        manifest.image_folders = []
    loads, load = [], ready_findings.Translator.load
    monkeypatch.setattr(
        ready_findings.Translator,
        "load",
        lambda *pair, **own: loads.append(1) or load(*pair, **own),
    )
    subset = write(tmp_path / "lines", "1")
    own = Evaluator(DataBin.open(data), subset=subset, ready_options=ready.parts)
    for _ in range(2):
        assert "without a picture" in own.findings(Path("en-de"), "valid").notes[-1]
    assert len(loads) == 2
