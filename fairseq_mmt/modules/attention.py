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
    """Attention with a projected context. That is linear, so the memory is projected, once."""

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
        """A function that attends to this memory, for each step of a time loop."""
        keys, values, mask = memory
        query, score = self.query.repeated(), self.score.weight[0]
        if steps_natively(keys, values, score) and keys.shape == values.shape:
            return lambda states: compiled_read(*memory, score, query(states))
        keys, mask = keys[:, None], mask[:, None]
        score, weighted_sum = score.to(keys.dtype), repeated(values)

        def read(states: Tensor) -> tuple[Tensor, Tensor]:
            """Q states for each of B sentences: (B * Q, a) in, contexts and their weights out."""
            queries = query(states).view(len(keys), -1, 1, states.shape[-1])
            scores = torch.tanh_(keys + queries) @ score  # Eq. 1: (B, Q, K)
            weights = masked_softmax(scores, mask)  # Eq. 2
            return weighted_sum(weights).flatten(0, 1), weights.flatten(0, 1)  # Eq. 3

        return read
