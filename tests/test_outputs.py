"""Where a result goes: links, pipes, modes and gzip, a reader that leaves, and no room."""

# ruff: noqa: F811

import gzip
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from echo_translator import echo  # noqa: F401
from files import write
from test_nothing_lost import room_for

from fairseq_mmt.cli.main import main
from fairseq_mmt.support.downloads import cache_folder, from_hub, made_once
from fairseq_mmt.support.errors import SetupError
from fairseq_mmt.support.files import replacing

pytestmark = pytest.mark.quick
RELEASED = Path(__file__).with_name("released") / "v1"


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
