"""One writer at a time: the second is refused, or waits."""

import subprocess
import sys
import threading

import pytest

from fairseq_mmt import InputError
from fairseq_mmt.common import locks
from fairseq_mmt.common.locks import alone_with_children, in_turn, locked

pytestmark = pytest.mark.quick


def test_a_second_writer_is_refused_until_the_first_ends_in_any_way(tmp_path):
    path = tmp_path / "new" / "out.csv"
    with pytest.raises(InputError, match="in use"), locked(path), locked(path, "in use"):
        pass
    with locked(path, "in use"), locked(tmp_path / "new" / "other.csv", "in use"):
        assert not path.exists()


def test_a_second_job_says_that_it_waits_and_then_has_its_turn(tmp_path, monkeypatch):
    events, has_warned = [], threading.Event()
    monkeypatch.setattr(locks, "warn", lambda message: (events.append(message), has_warned.set()))

    def second():
        with in_turn(tmp_path, "download"):
            events.append("second")

    with in_turn(tmp_path, "download"):
        (thread := threading.Thread(target=second)).start()
        assert has_warned.wait(60)
        events.append("first")
    thread.join(60)
    assert events == [f"waiting for another download in {tmp_path} to end", "first", "second"]


def test_a_copy_made_of_links_has_a_lock_of_its_own(tmp_path):
    with locked(tmp_path / "original"):
        (tmp_path / ".copy.lock").symlink_to(tmp_path / ".original.lock")
        with locked(tmp_path / "copy", "in use"):
            assert not (tmp_path / ".copy.lock").is_symlink()


def test_a_lock_that_cannot_be_made_is_an_input_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"out\.csv"), locked(tmp_path / "file" / "out.csv"):
        pass


def test_a_command_inherits_the_lock_of_its_folder(tmp_path):
    with alone_with_children(tmp_path / "run"):
        with (
            pytest.raises(InputError, match="another process"),
            alone_with_children(tmp_path / "run"),
        ):
            pass
        probe = "import os, sys; print(*(os.path.realpath(f'/dev/fd/{n}') for n in range(256)))"
        opened = subprocess.check_output([sys.executable, "-c", probe], close_fds=False, text=True)
    assert sys.platform != "linux" or ".run.lock" in opened
