"""Compiles c/ for this processor, once, and calls it. Without a compiler, the twins run."""

import ctypes
import logging
import os
import platform
import re
import shlex
import subprocess
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from fairseq_mmt.kernels.switch import kernels_on
from fairseq_mmt.support.downloads import cache_folder, made_once
from fairseq_mmt.support.files import fingerprint

logger = logging.getLogger(__name__)
_SOURCES = Path(__file__).with_name("c")
_FLAGS = ("-O3", "-march=native", "-fPIC", "-fopenmp", "-fno-math-errno", "-fno-trapping-math")


@cache
def _library() -> ctypes.CDLL | None:
    cpuinfo = Path("/proc/cpuinfo")
    # A cluster's machines may share the cache, and differ in their instructions.
    found = cpuinfo.exists() and re.search(r"(?m)^(flags|Features).*", cpuinfo.read_text())
    sources = [each.read_text() for each in sorted(_SOURCES.glob("*.[ch]"))]
    key = fingerprint(sources, _FLAGS, platform.machine(), found and found[0])
    try:
        folder = made_once(cache_folder() / "kernels" / key, _compile)
        return ctypes.CDLL(str(folder / "native.so"))
    except (OSError, subprocess.CalledProcessError):
        logger.info("no C compiler with OpenMP was found, so the CPU's work takes a little longer")
        return None


def _compile(folder: Path) -> None:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    run([*compiler, *_FLAGS, "-c", *_SOURCES.resolve().glob("*.c")])
    # Linked without OpenMP, it takes torch's, and so shares its threads.
    run(
        [
            *compiler,
            "-shared",
            *(each.name for each in folder.glob("*.o")),
            "-lm",
            "-o",
            "native.so",
        ]
    )


def is_native() -> bool:
    return kernels_on() and _library() is not None


def runs_natively(*tensors: Tensor) -> bool:
    return all(each.is_cpu and each.dtype == torch.float32 for each in tensors) and is_native()


def call(name: str, *arguments: object) -> None:
    """A list is passed as a pointer to a struct, whose members are all counts or pointers."""
    getattr(_library(), name)(*map(_as_c, arguments))


def _as_c(value: Any) -> object:
    if isinstance(value, list):
        return (ctypes.c_int64 * len(value))(*map(_word, value))
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int64(_word(value))


def _word(value: Tensor | int | None) -> int:
    if isinstance(value, Tensor):
        assert value.is_cpu and value.is_contiguous()
        return value.data_ptr()
    return value or 0
