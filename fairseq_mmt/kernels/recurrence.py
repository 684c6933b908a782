"""The GRU's cell and additive attention, each as one compiled operation, forward and backward."""

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from fairseq_mmt.kernels.native import call
from fairseq_mmt.kernels.products import Context


class FusedCell(torch.autograd.Function):
    @staticmethod
    def forward(context: Context, from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
        given = [each.contiguous() for each in (from_input, from_state, state)]
        assert from_input.shape == from_state.shape == (len(state), 3 * state.shape[1])
        context.save_for_backward(*given)
        call("gru_forward", *state.shape, *given, following := torch.empty(state.shape))
        return following

    @staticmethod
    @once_differentiable
    def backward(context: Context, gradient: Tensor) -> tuple[Tensor, ...]:
        given = context.saved_tensors
        results = tuple(map(torch.empty_like, given))
        call("gru_backward", *gradient.shape, *given, gradient.contiguous(), *results)
        return results


class FusedAttention:
    """Over one memory, for a time loop. All steps add their gradients into the same arrays."""

    def __init__(self, keys: Tensor, values: Tensor, mask: Tensor, score: Tensor) -> None:
        """(B, K, a), (B, K, c), (B, K) and (a,)."""
        self._memory = [each.detach().contiguous() for each in (keys, values, mask, score)]
        self._sums: list[Tensor] = []
        # Every step depends on this, so its backward runs after all of theirs.
        self._anchor = _AllReads.apply(keys, values, score, self._sums)

    def __call__(self, queries: Tensor) -> tuple[Tensor, Tensor]:
        """(B * Q, a) in, contexts and (B * Q, K) weights out."""
        return _OneRead.apply(queries.contiguous(), self._anchor, self._memory, self._sums)


class _OneRead(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Context, queries: Tensor, _: Tensor, memory: list[Tensor], sums: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        (sentences, length, key_size), value_size = memory[0].shape, memory[1].shape[-1]
        beams, rest = divmod(len(queries), sentences)
        assert not rest and queries.shape[1] == key_size
        sizes = sentences, beams, length, key_size, value_size
        contexts, weights = torch.empty(len(queries), value_size), torch.empty(len(queries), length)
        call("attention_forward", *sizes, *memory, queries, contexts, weights)
        context.save_for_backward(queries, contexts, weights)
        context.shared = sizes, memory, sums
        context.mark_non_differentiable(weights)
        return contexts, weights

    @staticmethod
    @once_differentiable
    def backward(context: Context, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        (sizes, memory, sums), saved = context.shared, context.saved_tensors
        if not sums:
            keys, values = memory[:2]
            sums += map(torch.zeros, (keys.shape, values.shape, keys[:, 0].shape))
        to_queries = torch.empty_like(saved[0])
        call(
            "attention_backward", *sizes, *memory, *saved, gradient.contiguous(), to_queries, *sums
        )
        return to_queries, None, None, None


class _AllReads(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Context, keys: Tensor, _: Tensor, __: Tensor, sums: list[Tensor]
    ) -> Tensor:
        context.sums = sums
        return keys.new_empty(0)

    @staticmethod
    def backward(context: Context, _: Tensor) -> tuple[Tensor | None, ...]:
        to_keys, to_values, to_score = context.sums
        context.sums.clear()
        return to_keys, to_values, to_score.sum(dim=0), None
