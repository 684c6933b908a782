"""Additive attention, over words or over the cells of a grid (Eq. 1-3)."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from fairseq_mmt.kernels.products import repeated
from fairseq_mmt.kernels.search_step import compiled_read, steps_natively
from fairseq_mmt.modules.linear import Linear
from fairseq_mmt.modules.memory import Memory, masked_softmax


class Projected(NamedTuple):
    """A memory after the projections that do not depend on the decoder's step."""

    keys: Tensor  # (B, K, a)
    values: Tensor  # (B, K, c)
    mask: Tensor  # (B, K)

    def select(self, sentences: Tensor) -> "Projected":
        return Projected(*(tensor.index_select(0, sentences) for tensor in self))


class AdditiveAttention(nn.Module):
    """The context comes out projected. As that is linear, the memory is projected instead, once."""

    def __init__(self, memory_size: int, query_size: int, context_size: int) -> None:
        super().__init__()
        self.key = Linear(memory_size, query_size, bias=False)
        self.query = Linear(query_size, query_size, bias=False)
        self.score = Linear(query_size, 1, bias=False)
        self.value = Linear(memory_size, context_size, bias=False)

    def project(self, memory: Memory) -> Projected:
        return Projected(self.key(memory.states), self.value(memory.states), memory.mask)

    def matrices(self) -> tuple[Tensor, Tensor]:
        return self.score.weight[0], self.query.weight

    def reader(self, memory: Projected) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
        keys, values, _ = memory
        if steps_natively(keys, values, self.score.weight) and keys.shape == values.shape:
            score, query = self.score.weight[0], self.query.repeated()
            return lambda states: compiled_read(*memory, score, query(states))
        return Reader(self, memory)


class Reader:
    """Attends to one memory at each step of a time loop."""

    def __init__(self, attention: AdditiveAttention, memory: Projected) -> None:
        self._keys, self._mask = memory.keys[:, None], memory.mask[:, None]
        self._query = attention.query.repeated()
        self._score = attention.score.weight[0].to(memory.keys.dtype)
        self._weighted_sum = repeated(memory.values)

    def __call__(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Q states for each of B sentences, as (B * Q, a), to contexts and (B * Q, K) weights."""
        queries = self._query(states).view(len(self._keys), -1, 1, states.shape[-1])
        scores = torch.tanh_(self._keys + queries) @ self._score  # Eq. 1: (B, Q, K)
        weights = masked_softmax(scores, self._mask)  # Eq. 2
        return self._weighted_sum(weights).flatten(0, 1), weights.flatten(0, 1)  # Eq. 3
