"""Where a result goes: links, pipes, modes and gzip, a reader that leaves, and no room."""

# ruff: noqa: F811

import gzip
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from fairseq_mmt.cli.main import main
from fairseq_mmt.common.downloads import cache_folder, from_hub, made_once
from fairseq_mmt.common.errors import SetupError
from fairseq_mmt.common.replacement import replacing
from tests.common.test_nothing_lost import room_for
from tests.helpers.echo_translator import CASES, echo  # noqa: F401
from tests.helpers.files import write
from tests.helpers.places import ROOT

pytestmark = pytest.mark.quick
RELEASED = ROOT / "tests/released/v1"


@pytest.fixture(params=["translate", "post-edits", "analyse"])
def command(request, echo, tmp_path):
    """Writes to the path that it is given. The result is bytes that the file must hold."""
    one, other = write(tmp_path / "a.txt", "hut"), write(tmp_path / "b.txt", "mütze")
    study = (RELEASED / "key.json", RELEASED / "answers.json")
    words, expected = {
        "translate": (("translate", "en-de", "--input", one, "--output"), b"HUT\n"),
        "post-edits": (("study", "post-edits", one, other, "--lang=de", "--write-subset"), b"1\n"),
        "analyse": (("study", "analyse", *study, "--write-csv"), b'"participant"'),
    }[request.param]

    def run(path):
        assert main([*map(str, words), str(path)]) == 0
        return expected

    return run


def test_a_link_stays_and_its_file_keeps_its_mode(command, tmp_path):
    target, link = write(tmp_path / "far/private"), tmp_path / "link"
    target.chmod(0o640)
    link.symlink_to(target)
    assert command(link) in target.read_bytes()
    assert link.is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_pipe_and_an_open_file_are_written_to(command, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert command(tmp_path / "pipe") in os.read(reader, 2**16) and (tmp_path / "pipe").is_fifo()
    os.close(reader)
    with (tmp_path / "log").open("wb", buffering=0) as log:
        log.write(b"before")
        expected = command(f"/dev/fd/{log.fileno()}")
        log.write(b"after")
    content = (tmp_path / "log").read_bytes()
    assert expected in content and content.startswith(b"before") and content.endswith(b"after")


def test_a_name_in_gz_gets_gzip(command, tmp_path):
    assert command(tmp_path / "out.GZ") in gzip.decompress((tmp_path / "out.GZ").read_bytes())


def test_a_linked_folder_is_replaced_where_it_is(tmp_path):
    write(tmp_path / "far/model/old").parent.chmod(0o750)
    (tmp_path / "link").symlink_to(tmp_path / "far/model")
    with replacing(tmp_path / "link") as folder:
        write(folder / "new")
    assert [path.name for path in (tmp_path / "far").rglob("*")] == ["model", "new"]
    assert (tmp_path / "link").is_symlink() and (tmp_path / "link").stat().st_mode & 0o777 == 0o750


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w", buffering=1) as stream:
        yield stream


def test_a_closed_pipe_leaves_no_file_unfinished(echo, tmp_path, closed_pipe, monkeypatch):
    path, output = write(tmp_path / "in.txt", "fail", "a", "b"), tmp_path / "out.txt"
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, closed_pipe)
    assert echo("--input", path, "--output", output, "--batch-size", 1).status == 1
    assert output.read_text() == "\nA\nB\n"


def test_a_job_that_only_prints_stops_with_its_reader(echo, tmp_path, closed_pipe, monkeypatch):
    monkeypatch.setattr(sys, "stdout", closed_pipe)
    result = echo("--input", write(tmp_path / "in.txt", "a", "b", "c"), "--batch-size", 1)
    assert result.status == 0 and len(echo.asked) == 1


def test_an_output_pipe_that_closes_is_an_error(echo, tmp_path):
    flags = ("--input", write(tmp_path / "in.txt", "a"), "--output", tmp_path / "pipe")
    os.mkfifo(tmp_path / "pipe")
    head = subprocess.Popen(["head", "-c1", tmp_path / "pipe"], stdout=subprocess.DEVNULL)
    echo.ending = "a" * 2**20
    result = echo(*flags)
    assert head.wait() == 0 and result.status == 1 and "reader stopped" in result.err


@pytest.mark.parametrize("room", [100, 30_000])
def test_a_full_disk_is_named_and_the_job_goes_on_later(echo, tmp_path, room):
    lines = [f"{'wide' * 200},caption {number}," for number in range(60)]
    flags = ("--input", write(tmp_path / "in.csv", "id,sentence,image", *lines), "--output")
    with room_for(room):
        result = echo(*flags, tmp_path / "out.csv", "--batch-size", 8)
    assert result.status == 1 and "Make room on the disk" in result.err and "out.csv" in result.err
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", ".out.csv.resume"}
    echo.asked.clear()
    assert echo(*flags, tmp_path / "out.csv").status == 0 and (room == 100 or len(echo.asked) < 60)


def test_a_full_disk_behind_the_standard_output_is_named(echo, tmp_path, monkeypatch):
    path = write(tmp_path / "in.txt", "a" * 200)
    with (tmp_path / "out").open("w") as stream, room_for(100):
        monkeypatch.setattr(sys, "stdout", stream)
        result = echo("--input", path)
    assert result.status == 1 and "cannot write the standard output" in result.err


def test_a_home_folder_that_cannot_be_written_to_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(write(tmp_path / "home")))  # a file, which stops root too
    with pytest.raises(SetupError, match=r"cannot write to the cache.*XDG_CACHE_HOME"):
        made_once(cache_folder() / "part", lambda folder: None)
    with pytest.raises(SetupError, match="HF_HOME"):
        from_hub("some/model", "--text-model", lambda offline: (Path.home() / "hub").mkdir())


@pytest.mark.parametrize("name", ["seal.jpg", "unused.JPG", "no-ending", "link.csv"])
def test_no_picture_is_replaced(echo, tmp_path, name):
    for copy in ("seal.jpg", "unused.JPG", "no-ending"):
        shutil.copy(CASES / "seal.jpg", tmp_path / copy)
    (tmp_path / "link.csv").symlink_to("seal.jpg")
    path = write(tmp_path / "in.csv", "sentence,image", "a seal,seal.jpg")
    for words in (("--input", path), ("a seal",)):
        assert "would replace the picture" in echo.refusal(*words, "--output", tmp_path / name)
    assert (tmp_path / name).read_bytes() == (CASES / "seal.jpg").read_bytes()


@pytest.mark.parametrize("name", ["a.xliff", "a.PO", "a.xlf.gz", "a.png", "a.xls", "a.pdf"])
@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_no_output_is_named_like_a_form_that_it_has_not(echo, tmp_path, name, flags):
    path = write(tmp_path / "in.csv", "sentence,image", "a seal,")
    assert "form of the input" in echo.refusal("--input", path, "--output", tmp_path / name, *flags)
    assert not (tmp_path / name).exists()


def test_one_sentence_does_not_replace_a_job_s_output(echo, tmp_path):
    echo("--input", write(tmp_path / "in.txt", "a", "b"), "--output", output := tmp_path / "out")
    assert "rows of a job" in echo.refusal("c", "--output", output)
    assert output.read_text() == "A\nB\n"


@pytest.mark.parametrize("bad", ["", "fail {}"])
def test_many_bad_rows_give_few_messages(echo, tmp_path, bad):
    path = write(tmp_path / "in.txt", "a", *map(bad.format, range(5000)), "b")
    result = echo("--input", path)
    assert result.out == "A\n" + "\n" * 5000 + "B\n" and result.status == 1
    assert len(result.err.splitlines()) <= (23 if bad else 6)
    assert f"{4980 if bad else 4997:,} rows more" in result.err and "5,000 failed" in result.err
