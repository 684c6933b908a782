"""The keys that a Transformer's decoder attends to, kept so that a search copies little of them.

A search has R rows for B sentences. Queries, keys and values are (rows, heads, positions, size).
"""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from fairseq_mmt.kernels.dropout import dropped

_KEPT_SHARE = 0.7  # finished sentences are read in vain until so few are left


class Keys(NamedTuple):
    keys: Tensor
    values: Tensor


def split_heads(states: Tensor, heads: int) -> Tensor:
    """From (rows, positions, d), and in no less than fp32."""
    exact = torch.promote_types(states.dtype, torch.float32)
    return states.to(exact).unflatten(-1, (heads, -1)).transpose(1, 2)


def padding_bias(mask: Tensor) -> Tensor:
    """From a (B, N) mask of the real positions to what ``attended`` adds to the scores."""
    return torch.where(mask, 0.0, -torch.inf)[:, None, None]


def future_bias(length: int) -> Tensor:
    return torch.full((length, length), -torch.inf).triu(1)[None, None]


def attended(
    queries: Tensor, read: Keys, bias: Tensor, scale: float, dropout: float = 0.0
) -> tuple[Tensor, Tensor]:
    """The (rows, positions, d) result, and the weights. For few queries torch's own is slower."""
    with torch.autocast("cpu", enabled=False):  # such small products are far slower in bf16
        weights = torch.add(bias, queries @ read.keys.mT, alpha=scale).softmax(dim=-1)
        return (dropped(weights, dropout) @ read.values).transpose(1, 2).flatten(2), weights


class PastKeys:
    """Each layer's keys of the output so far. To reorder and to extend them takes one copy.

    They are stored as (positions, rows, heads, size), so that the old ones are one dense block.
    """

    def __init__(self) -> None:
        self._layers: dict[int, Keys] = {}
        self._orders: dict[int, Tensor] = {}

    def reorder(self, order: Tensor) -> None:
        self._orders = {layer: earlier[order] for layer, earlier in self._orders.items()}

    def read(
        self, layer: int, queries: Tensor, new: Keys, bias: Tensor, scale: float, dropout: float = 0
    ) -> Tensor:
        """Adds the ``new`` keys, and attends to all. After the first call, to one position each."""
        earlier, order = self._layers.get(layer), self._orders.get(layer)
        self._orders[layer] = torch.arange(len(queries))
        by_position = Keys(*(part.permute(2, 0, 1, 3) for part in new))
        if earlier is None or order is None:
            self._layers[layer] = by_position
            return attended(queries, new, bias, scale, dropout)[0]
        keys, values = self._layers[layer] = Keys(
            *map(_joined, earlier, (order, order), by_position)
        )
        # Products of matrices would have one row each, and be slower.
        scores = (keys * queries[:, :, 0]).sum(dim=-1)
        weights = torch.add(bias[0, :, 0].T[:, None], scores, alpha=scale).softmax(dim=0)
        return (values * dropped(weights, dropout)[..., None]).sum(dim=0).flatten(1)[:, None]


def _joined(old: Tensor, order: Tensor, new: Tensor) -> Tensor:
    if new.requires_grad:
        return torch.cat([old[:, order], new])
    joined = new.new_empty(len(old) + len(new), *new.shape[1:])
    torch.index_select(old, 1, order, out=joined[: len(old)])
    joined[len(old) :] = new
    return joined


class SourceKeys:
    """Each layer's keys of the source, once for all rows of a sentence. ``mask`` is (B, N)."""

    def __init__(self, layers: Iterable[Keys], mask: Tensor) -> None:
        self._layers = [Keys(*(part.contiguous() for part in layer)) for layer in layers]
        self._bias = padding_bias(mask)
        self._weights, self._steps = self._bias, 1
        self._sentences = torch.arange(len(mask))
        self._places, self._width = self._sentences, 1  # of the rows, in a (B, width) table

    def follow(self, sentences: Tensor) -> None:
        """Takes each row's sentence. One that has left does not come back."""
        active = sentences.unique()
        if len(active) <= _KEPT_SHARE * len(self._sentences):
            kept = torch.searchsorted(self._sentences, active)
            for number, layer in enumerate(self._layers):
                self._layers[number] = Keys(*(part.index_select(0, kept) for part in layer))
            self._sentences, self._bias = active, self._bias[kept]
        ordered, order = sentences.sort(stable=True)
        ranks = (torch.arange(len(order)) - torch.searchsorted(ordered, ordered))[order.argsort()]
        self._width = int(ranks.max()) + 1
        self._places = torch.searchsorted(self._sentences, sentences) * self._width + ranks

    def read(self, layer: int, queries: Tensor, scale: float, dropout: float = 0.0) -> Tensor:
        """``attended``, as (R, T, d)."""
        by_sentence, keys = self._by_sentence(queries), self._layers[layer]
        mixed, weights = attended(by_sentence, keys, self._bias, scale, dropout)
        self._weights, self._steps = weights.detach(), queries.shape[2]
        return self._by_row(mixed)

    def last_weights(self) -> Tensor:
        """The (R, T, N) attention of the latest ``read``, as the mean of the heads."""
        return self._by_row(self._weights.mean(dim=1))

    @property
    def _is_full(self) -> bool:
        return torch.equal(self._places, torch.arange(len(self._bias) * self._width))

    def _by_sentence(self, queries: Tensor) -> Tensor:
        rows, count = queries.transpose(1, 2), len(self._bias)
        if not self._is_full:
            rows = rows.new_zeros(count * self._width, *rows.shape[1:]).index_copy_(
                0, self._places, rows
            )
        return rows.reshape(count, -1, *rows.shape[2:]).transpose(1, 2)

    def _by_row(self, values: Tensor) -> Tensor:
        rows = values.reshape(-1, self._steps, values.shape[-1])
        return rows if self._is_full else rows.index_select(0, self._places)
