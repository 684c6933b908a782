"""The steps of a search through transformers' T5 decoder, with its weights, on a CPU.

transformers keeps the source's keys for each beam, and copies them whenever a beam leaves.
"""

from typing import Any

from torch import Tensor

from fairseq_mmt.kernels.search_attention import (
    Keys,
    PastKeys,
    SourceKeys,
    future_bias,
    split_heads,
)


def _keys(attention: Any, states: Tensor) -> Keys:
    return Keys(
        *(split_heads(one(states), attention.n_heads) for one in (attention.k, attention.v))
    )


class T5Search:
    """``states`` and ``mask`` are the encoder's, with a row for each sentence."""

    def __init__(self, stack: Any, states: Tensor, mask: Tensor) -> None:
        self._stack, self._length, self.past = stack, 0, PastKeys()
        keys = (_keys(block.layer[1].EncDecAttention, states) for block in stack.block)
        self._source = SourceKeys(keys, mask)

    def step(self, tokens: Tensor, sentences: Tensor) -> Tensor:
        """The last states of the rows' (R, T) new tokens."""
        self._source.follow(sentences)
        states, bias = self._stack.embed_tokens(tokens), self._position_bias(tokens.shape[1])
        for number, block in enumerate(self._stack.block):
            own, cross, feed_forward = block.layer
            attention, normed = own.SelfAttention, own.layer_norm(states)
            queries = split_heads(attention.q(normed), attention.n_heads)
            mixed = self.past.read(number, queries, _keys(attention, normed), bias, scale=1)
            states = states + attention.o(mixed)
            attention = cross.EncDecAttention
            queries = split_heads(attention.q(cross.layer_norm(states)), attention.n_heads)
            states = feed_forward(states + attention.o(self._source.read(number, queries, scale=1)))
        return self._stack.final_layer_norm(states)

    def _position_bias(self, steps: int) -> Tensor:
        """For the next ``steps`` positions, with the future shut out."""
        self._length = length = self._length + steps
        bias = self._stack.block[0].layer[0].SelfAttention.compute_bias(length, length)
        return (bias + future_bias(length))[:, :, -steps:]
