"""Compiles c/ for this machine, and keeps the library for the next process."""

import ctypes
import logging
import os
import platform
import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from fairseq_mmt.common.downloads import cache_folder
from fairseq_mmt.common.errors import InputError, warn
from fairseq_mmt.common.files import file_fingerprint, fingerprint, write_bytes, write_text

logger = logging.getLogger(__name__)
_SOURCES = Path(__file__).with_name("c")
_FLAGS = ("-O3", "-march=native", "-fPIC", "-fopenmp", "-fno-math-errno", "-fno-trapping-math")
_LIBRARY, _CHECKSUM = "native.so", "checksum"
_MOST_SECONDS = 300
# Path.home() raises RuntimeError for a user with no home folder, and a full disk is an InputError.
_NO_CACHE = (OSError, RuntimeError, InputError)


def load_library() -> ctypes.CDLL | None:
    """The compiled kernels, from the cache or made now. None if they cannot be compiled."""
    named = os.environ.get("CC", "").strip()
    try:
        compiler = shlex.split(named or "cc")
        key = _key(compiler)
        with suppress(*_NO_CACHE):
            return _load_cached(key)
        with TemporaryDirectory() as folder:
            made = _compile(compiler, Path(folder))
            _cache(made, key)
            with suppress(*_NO_CACHE):  # some machines run nothing from a temporary folder
                return _load_cached(key)
            return ctypes.CDLL(str(made))
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip()
        reason = said.splitlines()[0] if said else error
        slower = f"the kernels cannot be compiled ({reason}), so the CPU's work takes longer"
        if named:
            warn(f"CC is {named}, with which {slower}. Name a C compiler with OpenMP, or unset CC.")
        else:
            logger.info(f"{slower}. They need a C compiler with OpenMP.")
        return None


def _key(compiler: list[str]) -> str:
    """A hash of the sources, the compiler and the machine, as a cluster may share the cache."""
    cpuinfo = Path("/proc/cpuinfo")
    features = cpuinfo.exists() and re.search(r"(?m)^(flags|Features).*", cpuinfo.read_text())
    machine = platform.system(), platform.machine(), platform.libc_ver(), features and features[0]
    sources = [path.read_bytes() for path in sorted(_SOURCES.glob("*.[ch]"))]
    return fingerprint(*sources, _FLAGS, compiler, _run([*compiler, "--version"]), machine)


def _compile(compiler: list[str], folder: Path) -> Path:
    sources = sorted(_SOURCES.resolve().glob("*.c"))
    _run([*compiler, *_FLAGS, "-c", *sources], folder)
    # Linked without OpenMP, it takes torch's, and so shares its threads.
    objects = [f"{source.stem}.o" for source in sources]
    _run([*compiler, "-shared", *objects, "-lm", "-o", _LIBRARY], folder)
    if not (folder / _LIBRARY).is_file():
        raise ValueError("it wrote no library")
    return folder / _LIBRARY


def _run(words: list[str | Path], folder: Path | None = None) -> bytes:
    return subprocess.run(
        words,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
        timeout=_MOST_SECONDS,
    ).stdout


def _load_cached(key: str) -> ctypes.CDLL:
    """Loads the library once its checksum is right. One that is cut short kills the process."""
    folder = cache_folder() / "kernels" / key
    if file_fingerprint(folder / _LIBRARY).encode() != (folder / _CHECKSUM).read_bytes():
        raise OSError(f"{folder / _LIBRARY} is damaged")
    return ctypes.CDLL(str(folder / _LIBRARY))


def _cache(made: Path, key: str) -> None:
    try:
        folder = cache_folder() / "kernels" / key
        write_bytes(folder / _LIBRARY, made.read_bytes())
        write_text(folder / _CHECKSUM, file_fingerprint(made))
    except _NO_CACHE as error:
        warn(
            f"the compiled kernels cannot be kept ({error}), so each start compiles them again. "
            "Set XDG_CACHE_HOME to a folder that can be written to."
        )
