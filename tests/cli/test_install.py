"""What an install needs and says: install.sh with stand-in tools, and the parts that it lacks."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.commands import PACKAGE, Result, succeeded
from tests.helpers.files import lines_of, write

ROOT = PACKAGE.parent
PROGRAMS = ("bash", "cat", "cksum", "dirname", "grep", "mkdir", "rm", "touch", "uname")
# As Debian's does without python3-venv: it makes the links and the folders, and then gives up.
NO_ENSUREPIP = f"""[ "$1 $2" = "-m venv" ] || exec "{sys.executable}" "$@"
"{sys.executable}" -m venv --without-pip "$3"; rm "$3"/bin/[aA]ctivate*; exit 1"""
# It leaves pip out, which takes seconds and which the stand-in for uv does not need.
WORKING = f"""[ "$1 $2" = "-m venv" ] || exec "{sys.executable}" "$@"
exec "{sys.executable}" -m venv --without-pip "$3\""""

pytestmark = pytest.mark.quick
needs_its_own_venv = pytest.mark.skipif(
    sys.version_info < (3, 12), reason="install.sh takes these steps with Python 3.12"
)


class Machine:
    """It has no compiler and no GPU. Its uv notes what it is asked."""

    def __init__(self, folder):
        self.tools, self.venv, self._asked = folder / "tools", folder / "my venv", folder / "asked"
        self.add_tool("uv", f'echo "$*" >>"{self._asked}"')
        for name in PROGRAMS:
            (self.tools / name).symlink_to(shutil.which(name))

    def add_tool(self, name, body=""):
        write(self.tools / name, "#!/bin/sh", body).chmod(0o755)

    def install(self, *extras, **variables):
        environment = {"PATH": str(self.tools), "VENV": str(self.venv), **variables}
        words = [self.tools / "bash", ROOT / "install.sh", *extras]
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        return Result(done.returncode, done.stdout, done.stderr)

    def asked(self):
        return lines_of(self._asked) if self._asked.exists() else []


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@needs_its_own_venv
def test_without_python3_venv_nothing_is_left_and_the_package_is_named(machine):
    machine.add_tool("python3", NO_ENSUREPIP)
    result = machine.install()
    assert result.status == 1 and "sudo apt install python3.12-venv" in result.err
    assert not machine.venv.exists() and not machine.asked()
    notes = write(machine.venv / "notes.txt", "mine")
    assert machine.install().status == 1 and lines_of(notes) == ["mine"]
    machine.add_tool("python3", WORKING)
    succeeded(machine.install())
    assert (machine.venv / "bin/activate").exists() and lines_of(notes) == ["mine"]


@needs_its_own_venv
def test_a_half_made_environment_or_one_that_lost_its_python_is_made_again(machine):
    machine.add_tool("broken", NO_ENSUREPIP)
    subprocess.run([machine.tools / "broken", "-m", "venv", machine.venv])
    (machine.venv / ".fairseq_mmt_locked").touch()
    machine.add_tool("python3", WORKING)
    succeeded(machine.install())
    assert (machine.venv / "bin/activate").exists()

    def lose_python():
        (machine.venv / "bin/python").unlink()
        (machine.venv / "bin/python").symlink_to(machine.tools / "gone")

    lose_python()
    succeeded(machine.install())
    assert (machine.venv / "bin/python").exists()
    lose_python()
    (machine.venv / ".fairseq_mmt_locked").unlink()  # so it is the user's own
    assert "is gone" in machine.install().err and (machine.venv / "bin/python").is_symlink()


def test_python_3_11_without_a_compiler_is_told_before_any_download(machine):
    python = f'case "$2" in *version_info*) echo 3.11;; *fairseq-fixed*) exit 1;; *) exec "{sys.executable}" "$@";; esac'  # noqa: E501
    write(machine.venv / "bin/python", "#!/bin/sh", python).chmod(0o755)
    result = machine.install()
    assert result.status == 1 and "apt install g++" in result.err and not machine.asked()


@needs_its_own_venv
def test_a_gpu_gets_the_cublas_of_ctranslate2(machine):
    machine.add_tool("python3", WORKING)
    machine.add_tool("nvidia-smi")
    for extras, torch, wanted in (([], "", ".[gpu]"), (["dev"], "cpu", ".[dev]")):
        succeeded(machine.install(*extras, TORCH=torch))
        assert machine.asked()[-1].endswith(f"--editable {wanted}")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only this wheel is built for CUDA")
def test_the_lock_has_the_cublas_that_ctranslate2_asks_for():
    import ctranslate2

    (library,) = Path(ctranslate2.__path__[0] + ".libs").glob("libctranslate2*")
    content = library.read_bytes()
    start = content.index(b"libcublas.so.")
    name = content[start : content.index(b"\0", start)].decode()
    assert f"\nnvidia-cublas-cu{name.split('.')[-1]}==" in (ROOT / "requirements.lock").read_text()
    from fairseq_mmt.captions.engines import cublas

    assert (name, name[-2:]) == (cublas.LIBRARY, cublas.PACKAGE[-2:])


def test_both_installs_have_the_floors_that_the_code_needs_and_no_fasttext_to_compile():
    project = (ROOT / "pyproject.toml").read_text()
    required = re.findall(r'(?m)^    "(.+)",$', project.partition("optional-dependencies")[0])
    for_server = lines_of(ROOT / "requirements-server.txt")[1:]
    # For max_part_size, and for build_connection_pool_key_attributes.
    assert {"starlette>=0.44", "requests>=2.32.3"} <= set(for_server) <= set(required)
    assert "\nfasttext==" not in (ROOT / "requirements.lock").read_text()
