"""The shell scripts, with real interpreters, and the pipeline command behind them."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from fairseq_mmt.databin.stored.databin import DataBin
from fairseq_mmt.research.experiments import pipeline
from fairseq_mmt.research.experiments.grid import Grid
from tests.helpers.commands import PACKAGE, Result, mmt, succeeded
from tests.helpers.files import lines_of, write

ROOT, BIN = PACKAGE.parent, Path(sysconfig.get_path("scripts"))


def script(name, *words, **variables):
    path = f"{os.environ.get('TOOLS', '')}{BIN}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | variables
    words = ["bash", *map(str, (ROOT / name, *words))]
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    return Result(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def venv(tmp_path, monkeypatch):
    """An empty environment. Its uv is real for a named index, and else notes what it is asked."""
    folder = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    real = f'*--index-url*) exec "{BIN}/uv" "$@";;'
    noting = f'*) echo "$*" >>"{folder}/asked";;'
    write(tmp_path / "tools/uv", "#!/bin/sh", f'case "$*" in {real} {noting} esac').chmod(0o755)
    monkeypatch.setenv("TOOLS", f"{tmp_path}/tools{os.pathsep}")
    monkeypatch.setenv("TORCH_INDEX_URL", (tmp_path / "index").as_uri())
    (folder / ".fairseq_mmt_locked").touch()
    return folder


def publish_cpu_builds(index):
    """Empty wheels, in the locked versions and in a later one."""
    locked = re.findall(r"(?m)^(torch\w*)==([\d.]+)", (ROOT / "requirements.lock").read_text())
    for name, version in (*locked, ("torch", "99")):
        stem = f"{name}-{version}+cpu"
        (index / name).mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(index / name / f"{stem}-py3-none-any.whl", "w") as wheel:
            facts = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}+cpu\n"
            wheel.writestr(f"{stem}.dist-info/METADATA", facts)
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{stem}.dist-info/RECORD", "")
        links = (f'<a href="{each.name}">x</a>' for each in (index / name).glob("*.whl"))
        write(index / name / "index.html", *links)
    return {f"{name}-{version}+cpu" for name, version in locked}


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="this machine has a GPU")
@pytest.mark.parametrize("case", ["no GPU", "no index", "TORCH=gpu"])
def test_install_takes_the_cpu_build_where_it_can_and_runs_once(case, venv, tmp_path):
    builds = publish_cpu_builds(tmp_path / "index") if case != "no index" else set()
    given = {"VENV": str(venv), "TORCH": "gpu" if case == "TORCH=gpu" else ""}
    first, again = (succeeded(script("install.sh", **given)) for _ in range(2))
    assert {path.stem for path in venv.rglob("*.dist-info")} == (
        builds if case == "no GPU" else set()
    )
    assert ("out of reach" in first.err) == (case == "no index") and not again.err
    project = ".[train,gpu]" if case == "TORCH=gpu" else ".[train]"
    assert lines_of(venv / "asked")[-1].endswith(f"requirements.lock --editable {project}")
    assert list(venv.rglob("fairseq_mmt/tasks/multimodal_translation.py"))
    assert not list(venv.rglob("__init__.py"))
    assert "must be cpu" in script("install.sh", VENV=str(venv), TORCH="cuda").err


def test_an_install_with_no_torch_is_completed_by_the_next(venv):
    succeeded(script("install.sh", VENV=str(venv), TORCH="none"))
    (asked,) = lines_of(venv / "asked")
    assert asked.endswith("lock --editable .")
    succeeded(script("install.sh", VENV=str(venv)))
    assert lines_of(venv / "asked")[-1].replace(",gpu", "").endswith("lock --editable .[train]")


def test_the_example_goes_from_the_demo_corpus_to_scores(driver, small_corpus, venv, tmp_path):
    out = tmp_path / "with space"
    shutil.copytree(small_corpus, out / "corpus")
    made = driver("pipeline", "--data-only", "--out", out).commands()
    assert made == ["prepare", "train-vectors", "vectors", "extract", "cca"]
    assert succeeded(script("preprocess/prepare_demo.sh", out)).out == ""
    # The script's own words, given to a pipeline whose commands need not import fairseq again.
    write(venv / "bin/fairseq-mmt", "#!/bin/sh", 'printf "%s\\n" "$@"').chmod(0o755)
    words = ("--out", out, "--system", "explicit_cca", "--", "--adam-betas", "(0.9, 0.98)")
    passed = succeeded(script("examples/run_en_de.sh", *words, "--max-epoch", 1, VENV=str(venv)))
    result = driver(*passed.out.splitlines())
    assert result.commands() == ["fairseq-train", "average", "fairseq-generate", "score"]
    assert "--adam-betas (0.9, 0.98)" in result.out
    assert re.search(r"(?m)^system +BLEU +chrF +TER +LTA\nexplicit_cca +\d", result.out)
    assert len(lines_of(out / "explicit_cca-demo-seed1/test.de")) == 7
    assert "demo corpus is German" in driver("pipeline", "--lang", "fr", status=1).err


def test_the_grounded_pipeline_is_a_grid_that_ends_in_one_table(driver, tmp_path, monkeypatch):
    folders, commands = [], []
    monkeypatch.setattr(Grid, "make_data", lambda grid: None)
    monkeypatch.setattr(Grid, "train", lambda grid, cell: folders.append(grid.folder(cell)))
    monkeypatch.setattr(pipeline, "run_command", commands.append)
    corpus = ("--multi30k", "m", "--entities", "e", "--images", "i")
    driver("pipeline", *corpus, "--recipe", "grounded", "--out", tmp_path)
    text, seeing = (tmp_path / f"{name}-grounded-seed1" for name in ("text_only", "word_choice"))
    assert folders == [text, seeing]
    assert [" ".join(map(str, words)) for words in commands] == [
        f"fairseq-mmt evaluate {tmp_path}/data-bin-descriptions --splits test choices --shuffles 3 "
        f"--wrong-pictures --layout columns --system text_only {text} --system word_choice {seeing}"
    ]


def test_prepare_multi30k_replaces_only_a_data_bin_of_its_own(driver, tmp_path):
    task, data = tmp_path / "multi30k/data/task1", tmp_path / "data"
    write(task / "image_splits/train.txt", "1.jpg", "2.jpg")
    write(task / "tok/train.lc.norm.tok.en", "a hat", "a cap")
    write(task / "tok/train.lc.norm.tok.fr", "un chapeau", "un bonnet")
    corpus, words = ("--multi30k", tmp_path / "multi30k"), ("--lang", "fr", "--destdir", data)
    assert script("preprocess/prepare_multi30k.sh", *words).status == 2
    mmt("prepare", *corpus, "-s", "en", "-t", "fr", "--destdir", data)
    words = (*corpus, *words, "--vectors", write(tmp_path / "v.vec", "hat 1 0"))
    assert "Pass --overwrite" in driver("pipeline", "--data-only", *words, status=1).err
    same = driver("pipeline", "--data-only", *words, "--min-count", 1)
    assert same.commands() == ["prepare", "vectors"] and "nothing in it is lost" in same.out
    assert succeeded(script("preprocess/prepare_multi30k.sh", *words, "--min-count", 1)).out == ""
    assert "--min-count changed from 1 to 2" in driver("pipeline", "--data-only", *words).out
    assert "hat 1" not in lines_of(data / "dict.en.txt") and DataBin.open(data).manifest.vectors


def test_every_flag_that_a_script_offers_is_one_of_pipeline():
    scripts = ("examples/run_en_de.sh", "preprocess/prepare_multi30k.sh")
    helps = [*(script(each, "--help").out for each in scripts), mmt("pipeline", "--help").out]
    first, second, known = ({*re.findall(r"--[a-z][a-z0-9-]+", each)} for each in helps)
    assert len(first | second) > 15 and first | second <= known


def test_the_help_names_every_command_once_and_translate_first():
    listed = re.findall(r"(?m)^  ([a-z][a-z-]+)  ", mmt("--help").out)
    modules = {path.stem.replace("_", "-") for path in (PACKAGE / "cli").glob("[a-z]*")} - {"main"}
    assert listed[0] == "translate" and sorted(listed) == sorted(modules)
