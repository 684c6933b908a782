"""The steps of a search through transformers' T5 decoder, with its weights, on a CPU.

transformers keeps the source's keys for each beam, and copies them whenever a beam leaves.
"""

from typing import Any

from torch import Tensor

from fairseq_mmt.kernels.search_attention import SearchKeys


class T5Search:
    """``states`` and ``mask`` are the encoder's, with a row for each sentence."""

    def __init__(self, stack: Any, states: Tensor, mask: Tensor) -> None:
        self._stack, self.keys = stack, SearchKeys(mask, stack.config.num_heads, scale=1)
        for number, block in enumerate(stack.block):
            attention = block.layer[1].EncDecAttention
            self.keys.add_source(number, attention.k(states), attention.v(states))

    def step(self, tokens: Tensor, sentences: Tensor) -> Tensor:
        """From each row's next token, and its sentence, to its (R, d) last state."""
        length, stack = self.keys.begin_step(sentences), self._stack
        bias = stack.block[0].layer[0].SelfAttention.compute_bias(length, length)[0, :, -1]
        states = stack.embed_tokens(tokens)
        for number, block in enumerate(stack.block):
            own, cross, feed_forward = block.layer
            attention, normed = own.SelfAttention, own.layer_norm(states)
            queries, keys, values = attention.q(normed), attention.k(normed), attention.v(normed)
            states = states + attention.o(self.keys.read_past(number, queries, keys, values, bias))
            attention = cross.EncDecAttention
            context, _ = self.keys.read_source(number, attention.q(cross.layer_norm(states)))
            states = feed_forward(states + attention.o(context))
        return stack.final_layer_norm(states)
