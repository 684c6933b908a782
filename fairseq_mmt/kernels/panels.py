"""Matrices laid out for c/panels.h. A library lays its own out anew for every product."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

from fairseq_mmt.kernels.native import Array, call, new_result

_WIDEST_PANEL = 32
_FEW_ROWS = 512  # with more, a library repays its preparation
_MOST_VALUES = 2**24  # that a search keeps a second copy of
_ROWS = torch.arange(_FEW_ROWS, device="cpu")


def as_panels(right: Tensor, bf16: bool = False) -> list[object]:
    """The members of a ``Matrix``. It stays in fp32 where the processor has no bf16."""
    depth, width = right.shape
    size = depth * (width + _WIDEST_PANEL)
    matrix, panels = Array(right, depth, width, strided=True), Array(right.new_empty(size), size)
    members: list[object] = [depth, width, int(bf16), panels]
    call("pack", members, *right.stride(), matrix)
    return members


class _PanelMatrix:
    def __init__(self, weight: Tensor) -> None:
        self.weight = weight  # held, so that its address is not reused
        self._panels, self._zeros = as_panels(weight.T), weight.new_zeros(len(weight))

    def forward(self, inputs: Tensor, bias: Tensor | None) -> Tensor:
        """``inputs @ weight.T + bias``"""
        rows, (width, depth) = len(inputs), self.weight.shape
        outputs = new_result(rows, width)
        product = [
            *self._panels,
            Array(_ROWS[:rows], rows, dtype=torch.int64),
            Array(inputs.contiguous(), rows, depth),
            Array(self._zeros if bias is None else bias.contiguous(), width),
            Array(outputs, rows, width),
        ]
        call("affine", rows, product)
        return outputs


_packed: ContextVar[dict[tuple, _PanelMatrix] | None] = ContextVar("panels", default=None)


@contextmanager
def fixed_weights() -> Iterator[None]:
    """Inside, products of few rows reuse packed weights, which must not change. For a search."""
    token = _packed.set({})
    try:
        yield
    finally:
        _packed.reset(token)


def panelled(weight: Tensor, inputs: Tensor) -> _PanelMatrix | None:
    """The weight's packed copy, or None where the product is left to a library."""
    copies = _packed.get()
    if copies is None or inputs.shape[:-1].numel() > _FEW_ROWS or weight.dim() != 2:
        return None
    if not inputs.is_cpu or not inputs.dtype == weight.dtype == torch.float32:
        return None
    key = weight.data_ptr(), weight.shape, weight.stride()
    if key not in copies:
        if weight.numel() + sum(copy.weight.numel() for copy in copies.values()) > _MOST_VALUES:
            return None
        copies[key] = _PanelMatrix(weight)
    return copies[key]
