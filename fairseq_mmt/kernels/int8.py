"""Products with a fixed matrix in 8-bit numbers. They are within about 1% of the exact ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor

from fairseq_mmt.kernels.native import Array, call, is_native, new_result

# By the address and shape of the exact matrix, which is held so that its address is not reused.
Rounded = dict[tuple, tuple["Int8Matrix | _SevenBitMatrix", Tensor]]
_rounded: ContextVar[Rounded | None] = ContextVar("rounded", default=None)


def uses_int8(choice: str) -> bool:
    """Whether "on", "off" or "auto" means int8. Without VNNI it is slower than fp32."""
    is_fast = getattr(torch.cpu, "_is_vnni_supported", bool)()  # private, so perhaps gone
    is_wanted = choice == "on" or (choice == "auto" and is_fast)
    return is_wanted and hasattr(torch, "_int_mm") and is_native()


def _quantized(values: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
    rows, size = values.shape
    whole, units = values.new_empty(rows, size, dtype=torch.int8), values.new_empty(rows)
    inputs = Array(values.contiguous(), rows, size), Array(columns, size)
    results = Array(whole, rows, size, dtype=torch.int8), Array(units, rows)
    call("quantize", rows, size, *inputs, *results)
    return whole, units


def _dequantized(sums: Tensor, units: Tensor, columns: Tensor, bias: Tensor) -> Tensor:
    rows, size = sums.shape
    inputs = Array(units, rows), Array(columns, size), Array(bias.contiguous(), size)
    call("dequantize", rows, size, *inputs, Array(sums, rows, size, dtype=torch.int32))
    return sums.view(torch.float32)


class Int8Matrix:
    """A layer's (outputs, inputs) weight in int8. Its rows and its inputs' each have a scale."""

    def __init__(self, weight: Tensor) -> None:
        outputs, inputs = weight.shape
        self._ones, self._no_bias = weight.new_ones(inputs), weight.new_zeros(outputs)
        self._whole, self._units = _quantized(weight.detach(), self._ones)

    def forward(self, inputs: Tensor, bias: Tensor | None) -> Tensor:
        """``inputs @ weight.T + bias``"""
        whole, units = _quantized(inputs, self._ones)
        sums = new_result(len(whole), len(self._whole), dtype=np.int32)
        torch._int_mm(whole, self._whole.T, out=sums)
        return _dequantized(sums, units, self._units, self._no_bias if bias is None else bias)

    def backward(self, gradient: Tensor) -> Tensor:
        """``gradient @ weight``"""
        whole, units = _quantized(gradient, self._units)
        sums = torch._int_mm(whole, self._whole)
        return _dequantized(sums, units, self._ones, torch.zeros_like(self._ones))


class _SevenBitMatrix:
    """A weight in 7 bits, within about 2%, as 8 would overflow on a processor with no VNNI."""

    def __init__(self, weight: Tensor) -> None:
        self._ones = weight.new_ones(weight.shape[1])
        self._units = weight.abs().amax(1) / 63 + 1e-30
        whole = (weight / self._units[:, None]).round().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(whole, [64, weight.shape[1]])
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)

    def forward(self, inputs: Tensor, bias: Tensor | None) -> Tensor:
        whole, units = _quantized(inputs, self._ones)
        left = whole.view(torch.uint8) ^ 128, 1.0, 128
        right = self._packed, self._units, self._zeros
        sums = torch.ops.onednn.qlinear_pointwise(
            *left, *right, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(units[:, None])
        return sums if bias is None else sums.add_(bias)


def has_seven_bits() -> bool:
    has_avx2 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return has_avx2 and hasattr(torch.ops.onednn, "qlinear_pointwise") and is_native()


@contextmanager
def rounding(matrices: Rounded | None) -> Iterator[None]:
    """Inside, layers multiply in int8 and keep their rounded weights in ``matrices``, if any."""
    token = _rounded.set(matrices)
    try:
        yield
    finally:
        _rounded.reset(token)


def rounded(weight: Tensor, inputs: Tensor) -> Int8Matrix | _SevenBitMatrix | None:
    """The weight's rounded copy, or None where the product is to be exact."""
    copies = _rounded.get()
    if copies is None or not inputs.is_cpu or not inputs.dtype == weight.dtype == torch.float32:
        return None
    if weight.dim() != 2 or min(weight.shape) < 16:
        return None
    key = weight.data_ptr(), weight.shape
    if key not in copies:
        copies[key] = (
            (Int8Matrix if uses_int8("auto") else _SevenBitMatrix)(weight.detach()),
            weight,
        )
    return copies[key][0]
