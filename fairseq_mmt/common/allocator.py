"""Keeps freed memory for the next batch, or gives it back."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

from fairseq_mmt.common.kernel_switch import kernels_on

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h
_KEPT_BYTES = 2**30


def reuse_freed_memory() -> None:
    """Has glibc keep freed memory for the next batch.

    Otherwise each large tensor's pages are cleared anew, a large part of an update on a CPU.
    """
    if kernels_on() and platform.libc_ver()[0] == "glibc":
        for setting in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, _KEPT_BYTES)


def keep_few_compiled_products() -> None:
    """Shrinks oneDNN's cache, for batches of changing shapes. Call it before the first product.

    oneDNN keeps the code for its last 1,024 shapes. They lie all over the heap, and glibc then
    spends a third of an update on searching the holes between them.
    """
    if kernels_on():
        for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(name, "64")


def return_freed_memory() -> None:
    """Gives the holes in glibc's heap back to the system. Loading a tokeniser leaves many."""
    if kernels_on() and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def without_collector() -> Iterator[None]:
    """Turns garbage collection off, for loading, which makes millions of objects and no garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
