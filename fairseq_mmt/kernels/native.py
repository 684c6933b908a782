"""Calls the C code in c/. Without a compiler, callers fall back on plain torch."""

import ctypes
from functools import cache

import numpy as np
import torch
from torch import Tensor

from fairseq_mmt.common.kernel_switch import kernels_on
from fairseq_mmt.kernels.compiling import load_library


@cache
def _library() -> ctypes.CDLL | None:
    return load_library()


def is_native() -> bool:
    return kernels_on() and _library() is not None


def runs_natively(*tensors: Tensor) -> bool:
    return all(value.is_cpu and value.dtype == torch.float32 for value in tensors) and is_native()


def new_result(*shape: int, dtype: type[np.generic] = np.float32) -> Tensor:
    """Room for a large result. glibc seldom reuses the holes that torch's aligned arrays leave."""
    return torch.from_numpy(np.empty(shape, dtype))


class Array:
    """A tensor that has the shape and dtype which a C function will take it to have.

    C sees only an address, so any other would have it read or write past the end.
    ``strided`` is for a function that is given the strides too.
    """

    __slots__ = ("tensor",)

    def __init__(
        self, tensor: Tensor, *shape: int, dtype: torch.dtype = torch.float32, strided: bool = False
    ) -> None:
        is_laid_out = tensor.layout == torch.strided and (strided or tensor.is_contiguous())
        if not (is_laid_out and tensor.is_cpu and tensor.dtype == dtype and tensor.shape == shape):
            raise ValueError(
                f"a kernel needs a dense {shape} array of {dtype} on the CPU, but got a "
                f"{'dense' if is_laid_out else 'scattered'} {tuple(tensor.shape)} one of "
                f"{tensor.dtype} on {tensor.device}"
            )
        self.tensor = tensor


def call(name: str, *arguments: object) -> None:
    """Calls a C function. A list is passed as a pointer to a struct of counts and pointers."""
    getattr(_library(), name)(*map(_as_c, arguments))


def _as_c(value: object) -> object:
    if isinstance(value, list):
        return (ctypes.c_int64 * len(value))(*map(_word, value))
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int64(_word(value))


def _word(value: object) -> int:
    if isinstance(value, Array):
        return value.tensor.data_ptr()
    if value is None or isinstance(value, int):
        return value or 0
    raise ValueError(f"a kernel takes a count or an Array, but got a {type(value).__name__}")
