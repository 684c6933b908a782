"""A Transformer's attention in the steps of a search. Keys stay where they were first written.

A search has R rows for B sentences. Queries, keys and values are (rows, d), of one position.
"""

from collections import defaultdict

import torch
from torch import Tensor

from fairseq_mmt.kernels.native import Array, call


class _Positions:
    """One layer's keys and values."""

    def __init__(self) -> None:
        self._keys: list[object] = []
        self._values: list[object] = []
        self._width = 0

    def add(self, keys: Tensor, values: Tensor, rows: int) -> None:
        self._width = self._width or keys.shape[1]
        self._keys.append(Array(keys.float().contiguous(), rows, self._width))
        self._values.append(Array(values.float().contiguous(), rows, self._width))

    def read(
        self, queries: Tensor, owners: Tensor, bias: Tensor, heads: int, scale: float
    ) -> tuple[Tensor, Tensor]:
        """(R, d) contexts and (R, heads, positions) weights. ``bias`` is added to their scores."""
        shape, size = (len(queries), heads, len(self._keys)), self._width // heads
        queries, bias = queries.float().contiguous(), bias.float().expand(shape)
        contexts, weights = torch.empty_like(queries), queries.new_empty(shape)
        arrays = [
            Array(owners, *shape[::2], dtype=torch.int64),
            [*bias.stride()],
            Array(bias, *shape, strided=True),
            *(Array(array, len(queries), heads * size) for array in (queries, contexts)),
            Array(weights, *shape),
        ]
        sizes = len(queries), heads, size, len(self._keys), float(scale)
        call("read_heads", *sizes, self._keys, self._values, *arrays)
        return contexts, weights


class SearchKeys:
    """What each layer of a decoder attends to: the output so far, and the source.

    ``mask`` is the source's (B, N). The scores of the ``heads`` are multiplied by ``scale``.
    """

    def __init__(self, mask: Tensor, heads: int, scale: float) -> None:
        self._padding = torch.where(mask, 0.0, -torch.inf)[:, None]
        self._heads, self._scale = heads, scale
        self._past = defaultdict[int, _Positions](_Positions)
        self._source = defaultdict[int, _Positions](_Positions)
        self._ancestors: Tensor | None = None  # (R, steps): each row's own row at each step

    def add_source(self, layer: int, keys: Tensor, values: Tensor) -> None:
        """(B, N, d) twice."""
        for pair in zip(keys.unbind(1), values.unbind(1), strict=True):
            self._source[layer].add(*pair, rows=len(self._padding))

    def begin_step(self, sentences: Tensor) -> int:
        """Takes each row's sentence, and returns the number of the step, from 1."""
        self._bias = self._padding.index_select(0, sentences)
        self._owners = sentences[:, None].repeat(1, self._padding.shape[-1])
        own = torch.arange(len(sentences))[:, None]
        self._ancestors = own if self._ancestors is None else torch.cat([self._ancestors, own], 1)
        return self._ancestors.shape[1]

    def reorder(self, order: Tensor) -> None:
        assert self._ancestors is not None
        self._ancestors = self._ancestors.index_select(0, order)

    def read_past(
        self, layer: int, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        """Adds this step's keys and values, and reads all. ``bias`` is (heads, steps)."""
        assert self._ancestors is not None
        self._past[layer].add(keys, values, rows=len(self._ancestors))
        bias = queries.new_zeros(1) if bias is None else bias
        return self._past[layer].read(queries, self._ancestors, bias, self._heads, self._scale)[0]

    def read_source(self, layer: int, queries: Tensor) -> tuple[Tensor, Tensor]:
        """(R, d) contexts and (R, heads, N) weights."""
        return self._source[layer].read(queries, self._owners, self._bias, self._heads, self._scale)
