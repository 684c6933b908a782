"""Compiles native.c for this processor, once, and calls it. Without a compiler, the twins run."""

import ctypes
import logging
import os
import platform
import re
import shlex
import subprocess
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from fairseq_mmt.kernels.switch import kernels_on
from fairseq_mmt.support.downloads import cache_folder, made_once
from fairseq_mmt.support.files import fingerprint

logger = logging.getLogger(__name__)
_SOURCE = Path(__file__).with_suffix(".c")
_FLAGS = ("-O3", "-march=native", "-fPIC", "-fopenmp", "-fno-math-errno", "-fno-trapping-math")


@cache
def _library() -> ctypes.CDLL | None:
    cpuinfo = Path("/proc/cpuinfo")
    # A cluster's machines may share the cache, and differ in their instructions.
    found = cpuinfo.exists() and re.search(r"(?m)^(flags|Features).*", cpuinfo.read_text())
    key = fingerprint(_SOURCE.read_text(), _FLAGS, platform.machine(), found and found[0])
    try:
        folder = made_once(cache_folder() / "kernels" / key, _compile)
        return ctypes.CDLL(str(folder / "native.so"))
    except (OSError, subprocess.CalledProcessError):
        logger.info("no C compiler with OpenMP was found, so the CPU's work takes a little longer")
        return None


def _compile(folder: Path) -> None:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    compiled, linked = folder / "native.o", folder / "native.so"
    subprocess.run(
        [*compiler, *_FLAGS, "-c", _SOURCE, "-o", compiled], check=True, capture_output=True
    )
    # Linked without OpenMP, it takes torch's, and so shares its threads.
    subprocess.run(
        [*compiler, "-shared", compiled, "-lm", "-o", linked], check=True, capture_output=True
    )


def is_native() -> bool:
    return kernels_on() and _library() is not None


def runs_natively(*tensors: Tensor) -> bool:
    return all(each.is_cpu and each.dtype == torch.float32 for each in tensors) and is_native()


def call(name: str, *arguments: int | float | Tensor) -> None:
    getattr(_library(), name)(*map(_as_c, arguments))


def _as_c(value: int | float | Tensor) -> object:
    if isinstance(value, Tensor):
        assert value.is_cpu and value.is_contiguous()
        return ctypes.c_void_p(value.data_ptr())
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int64(value)
