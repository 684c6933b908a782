"""Gives CTranslate2 the cuBLAS that it was built for, which is not the one that torch brings."""

import ctypes
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution

PACKAGE = "nvidia-cublas-cu12"
LIBRARY = "libcublas.so.12"


def load_cublas() -> None:
    """Loads the package's copy, since CTranslate2 asks by name and would not find it otherwise.

    Without the package, the system's copy is used, if there is one.
    """
    with suppress(PackageNotFoundError):
        ctypes.CDLL(str(distribution(PACKAGE).locate_file(f"nvidia/cublas/lib/{LIBRARY}")))
