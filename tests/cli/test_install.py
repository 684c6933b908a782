"""What an install needs and says: install.sh with stand-in tools, and the parts that it lacks."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from fairseq_mmt.common.extras import MODULES
from tests.helpers.commands import PACKAGE, Result, succeeded
from tests.helpers.files import lines_of, write
from tests.helpers.places import RELEASED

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
    for extras, torch, wanted in (([], "", ".[train,gpu]"), (["dev"], "cpu", ".[train,dev]")):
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


@needs_its_own_venv
def test_local_leaves_fairseq_out_until_a_plain_install_adds_it(machine):
    machine.add_tool("python3", WORKING)
    for extras in (["local"], ["local"], [], ["ray"], []):
        succeeded(machine.install(*extras, TORCH="cpu"))
    installed = [line.split()[-1] for line in machine.asked() if "--editable" in line]
    assert installed == [".[local]", ".[train]", ".[train,ray]"]


@pytest.fixture
def requirements():
    """Those of each extra, and under "" those of the package itself."""
    tomllib = pytest.importorskip("tomllib")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = {"": project["dependencies"], **project["optional-dependencies"]}
    return {
        extra: [Requirement(line) for line in lines if not line.startswith("fairseq-mmt[")]
        for extra, lines in lists.items()
    }


def test_the_lock_has_every_requirement_and_no_fasttext_to_compile(requirements):
    locked = dict(re.findall(r"(?m)^([\w-]+)==(\S+)", (ROOT / "requirements.lock").read_text()))
    for listed in requirements.values():
        assert all(locked[package.name.lower()] in package.specifier for package in listed)
    assert "fasttext" not in locked
    # For max_part_size, and for build_connection_pool_key_attributes.
    assert {"starlette>=0.44", "requests>=2.32.3"} <= {*map(str, requirements[""])}


def test_whatever_the_package_imports_is_required_or_has_its_extra_named(requirements):
    source = "\n".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    imported = re.findall(
        r"(?m)^ *(?:from (?=\S+ import)|import (?=[\w.]+(?:$| as|  #)))(\w+)", source
    )
    extra_of = {
        package.name.lower(): extra for extra in ("", *MODULES) for package in requirements[extra]
    }
    extra_of |= {"thinc": "local", "omegaconf": "train"}  # which spaCy and fairseq bring
    distributions = packages_distributions()
    for module in {*imported} - {*sys.stdlib_module_names, "fairseq_mmt"}:
        extra = extra_of[distributions[module][0].lower().replace("_", "-")]
        assert not extra or module in MODULES[extra].split(), module


def without(extras, *words):
    """Runs ``fairseq-mmt`` as if these extras were not installed."""
    blocked = [module for extra in extras for module in MODULES[extra].split()]
    code = f"import sys; sys.modules.update(dict.fromkeys({blocked}))\n"
    code += "from fairseq_mmt.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", code, *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    return Result(done.returncode, done.stdout, done.stderr)


def test_the_help_needs_no_extra():
    assert "translate" in succeeded(without(MODULES, "--help")).out


@pytest.mark.parametrize(
    ("lacking", "words", "extra"),
    [
        (MODULES, ["translate", "en-de", "A dog runs."], "local"),
        (MODULES, ["serve", "en-de", "--port", "0"], "local"),
        (MODULES, ["average", "in", "--output", "out.pt"], "train"),
        (["train"], ["translate", RELEASED / "v2/exported", "we see a cup ."], "train"),
    ],
)
def test_a_missing_extra_is_one_line_with_its_command(lacking, words, extra, tmp_path, monkeypatch):
    for variable in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    result = without(lacking, *words)
    (line,) = result.err.splitlines()
    assert result.status == 1 and line.startswith("error: ") and "run: bash install.sh" in line
    assert line.endswith(f'pip install "fairseq-mmt[{extra}]"')
