"""The shell scripts, with real interpreters, and the pipeline command behind them."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from commands import PACKAGE, Result, mmt, succeeded
from files import lines_of, write

from fairseq_mmt.corpus.databin import DataBin

ROOT, BIN = PACKAGE.parent, Path(sysconfig.get_path("scripts"))


def script(name, *words, **variables):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | variables
    words = ["bash", *map(str, (ROOT / name, *words))]
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    return Result(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def venv(tmp_path):
    """An environment whose pip only notes what it is asked, and whose command is the real one."""
    folder = tmp_path / "venv"
    answers = f'case "$*" in *version_info*) echo 3.12;; *purelib*) echo "{folder}/site";;'
    noting = f'*) echo "$*" >>"{folder}/asked";; esac'
    write(folder / "bin/python", "#!/bin/sh", answers, noting).chmod(0o755)
    (folder / "bin/fairseq-mmt").symlink_to(BIN / "fairseq-mmt")
    return folder


def test_install_takes_the_cpu_build_first_and_runs_once(venv):
    for _ in range(2):
        succeeded(script("install.sh", VENV=str(venv), TORCH="cpu", TORCH_INDEX_URL="mirror"))
    torch, package = lines_of(venv / "asked")
    assert "--index-url mirror torch torchvision" in torch and f"--editable {ROOT}" in package
    assert (venv / "site/fairseq_mmt/tasks/multimodal_translation.py").exists()
    assert not list((venv / "site").rglob("__init__.py"))
    assert "must be cpu" in script("install.sh", VENV=str(venv), TORCH="gpu").err


def test_the_example_goes_from_the_demo_corpus_to_scores(driver, small_corpus, venv, tmp_path):
    out = tmp_path / "with space"
    shutil.copytree(small_corpus, out / "corpus")
    made = driver("pipeline", "--data-only", "--out", out).commands()
    assert made == ["prepare", "train-vectors", "vectors", "extract", "cca"]
    assert succeeded(script("preprocess/prepare_demo.sh", out)).out == ""
    words = ("--out", out, "--system", "explicit_cca", "--", "--adam-betas", "(0.9, 0.98)")
    result = succeeded(script("examples/run_en_de.sh", *words, "--max-epoch", 1, VENV=str(venv)))
    assert result.commands() == ["fairseq-train", "average", "fairseq-generate", "score"]
    assert "--adam-betas '(0.9, 0.98)'" in result.out
    assert re.search(r"(?m)^system +BLEU +chrF +TER +LTA\nexplicit_cca +\d", result.out)
    assert len(lines_of(out / "explicit_cca-demo-seed1/test.de")) == 7
    assert "demo corpus is German" in driver("pipeline", "--lang", "fr", status=1).err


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
