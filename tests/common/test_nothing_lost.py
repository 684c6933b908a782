"""Users' files, full disks, kills and jobs that run together."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from fairseq_mmt.cli.main import main
from fairseq_mmt.common.locks import alone_with_children
from fairseq_mmt.databin.stored.databin import DataBin
from tests.conftest import demo_flags
from tests.helpers.commands import Started, mmt, mmt_refuses, succeeded, train
from tests.helpers.files import write
from tests.helpers.places import ROOT

RELEASED = ROOT / "tests/released/v1"


def test_overwrite_deletes_nothing_of_the_user_s(small_databin, small_corpus):
    mmt("extract", small_databin, "--backbone", "builtin", "--splits", "test")
    words = ("prepare", *demo_flags(small_corpus), "--destdir", small_databin, "--overwrite")
    for name in ("cc.en.300.bin", "dict.fr.txt", "mmt/vectors.bin"):
        path = write(small_databin / name, "mine")
        assert name in mmt_refuses(*words)
        path.unlink()
    mmt(*words)


def test_no_output_replaces_an_input(small_corpus, small_databin, tmp_path):
    text = write(tmp_path / "a.de", "ein hut")
    images = shutil.copytree(small_corpus / "images", tmp_path / "images")
    shutil.copy(RELEASED / "mmt_gru_explicit_cca.pt", tmp_path / "checkpoint1.pt")
    exported = shutil.copytree(RELEASED / "exported", tmp_path / "exported")
    (link := tmp_path / "link").symlink_to(text)
    for *words, output in (
        ("study", "post-edits", text, text, "--lang", "de", "--write-subset", text),
        (
            "inspect",
            small_databin,
            "--images",
            images,
            "--line",
            1,
            "--draw",
            images / "valid-1.png",
        ),
        ("translate", exported, "--input", text, "--output", exported / "config.json"),
        ("study", "post-edits", text, text, "--lang", "de", "--write-subset", link),
        ("average", tmp_path, "--last", 1, "--output", tmp_path / "checkpoint1.pt"),
    ):
        before = output.read_bytes()
        assert "would replace" in mmt_refuses(*words, output) and output.read_bytes() == before


@contextmanager
def room_for(size):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("command", ["train-vectors", "average", "export"])
def test_a_full_disk_is_one_error_and_leaves_nothing(command, tmp_path, capsys):
    data, model = RELEASED / "data-bin", RELEASED / "mmt_transformer_coattention.pt"
    words = {"train-vectors": [data], "average": [model, "--output"]}.get(
        command, [data, model, "--output"]
    )
    with room_for(5000):
        status = main([command, *map(str, words), str(tmp_path / "out")])
    assert status == 1 and "Make room on the disk" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_run_resumes_though_its_last_checkpoint_was_cut(small_databin, tmp_path):
    train(small_databin, tmp_path, "mmt_gru", "--max-epoch", 2)
    os.truncate(tmp_path / "checkpoint_last.pt", 1000)
    result = train(small_databin, tmp_path, "mmt_gru", "--max-epoch", 3)
    assert [log["epoch"] for log in result.logged("train")] == [3] and "cut short" in result.err


def python(code, *arguments):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)])


def test_what_a_killed_command_left_is_cleared_and_a_living_one_s_is_not(tmp_path):
    code = """if True:
        import sys, time, pathlib, fairseq_mmt.common.files as files
        with files.replacing(pathlib.Path(sys.argv[1])) as folder:
            folder.mkdir()
            time.sleep(float(sys.argv[2]))"""
    jobs = [python(code, tmp_path / name, 60) for name in ("killed", "living")]
    while len(list(tmp_path.iterdir())) < 2:
        time.sleep(0.02)
    jobs[0].kill()
    jobs[0].wait()
    python(code, tmp_path / "new", 0).wait()
    jobs[1].kill()
    assert sorted(path.name.rpartition("-")[2] for path in tmp_path.iterdir()) == ["living", "new"]


def test_a_trainer_that_outlives_run_keeps_the_folder_locked(tmp_path):
    code = """if True:
        import sys, pathlib
        from fairseq_mmt.research.experiments.commands import run_command
        from fairseq_mmt.common.locks import alone_with_children
        with alone_with_children(folder := pathlib.Path(sys.argv[1])):
            run_command(["sh", "-c", "echo $$; exec sleep 60"], folder / "log")"""
    parent, log = python(code, tmp_path / "run"), tmp_path / "run/log"
    while not (log.exists() and log.read_text()):
        time.sleep(0.02)
    parent.kill()
    parent.wait()
    try:
        with pytest.raises(Exception, match="another process"), alone_with_children(log.parent):
            pass
    finally:
        os.kill(int(log.read_text()), signal.SIGKILL)


def test_extractions_at_once_and_a_shard_s_parts_all_survive(small_databin):
    words = ("fairseq-mmt", "extract", small_databin, "--backbone", "builtin", "--features")
    mmt(*words[1:], "patches", "--num-shards", 2)
    parts = list(small_databin.glob("mmt/unfinished/*/*.npy"))
    for job in [Started(*words, kind) for kind in ("grid", "regions", "pooled")]:
        succeeded(job.wait())
    assert set(DataBin.open(small_databin).manifest.features) == {"grid", "regions.human", "pooled"}
    assert parts and all(part.exists() for part in parts)
