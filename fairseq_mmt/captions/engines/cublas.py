"""Gives CTranslate2 the cuBLAS that it was built for, which is not the one that torch brings."""

import ctypes
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution

PACKAGE = "nvidia-cublas-cu12"
LIBRARY = "libcublas.so.12"


def load_cublas() -> None:
    """CTranslate2 asks the linker for it by name, which finds a package's copy only once loaded.

    Without the package, the system's copy is used, if there is one.
    """
    with suppress(PackageNotFoundError):
        ctypes.CDLL(str(distribution(PACKAGE).locate_file(f"nvidia/cublas/lib/{LIBRARY}")))
