"""The source side of every model: embeddings, the method, and a backbone's layers."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder
from torch import Tensor, nn

from fairseq_mmt.models.inputs import TRUE_WORDS, Gathered, Input
from fairseq_mmt.models.method import Grounded, Method
from fairseq_mmt.modules.gate import Gated
from fairseq_mmt.modules.memory import Memory


class Encoded(NamedTuple):
    grounded: Grounded
    # The sentence of each of the decoder's rows. A search reorders this, and copies no states.
    sentences: Tensor
    method_loss: Tensor | None = None


class MultimodalEncoder(FairseqEncoder):
    """``layers`` takes (B, N, size) embeddings and a (B, N) mask, and returns the words' states."""

    def __init__(
        self,
        dictionary: Dictionary,
        embed_tokens: nn.Module,
        method: Method,
        inputs: Mapping[str, Input],
        layers: nn.Module,
    ) -> None:
        super().__init__(dictionary)
        self.embed_tokens = embed_tokens
        self.method = method
        self.inputs = inputs
        self.training_inputs: Mapping[str, Input] = {}
        self.layers = layers

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor | None = None, inputs: Gathered | None = None
    ) -> Encoded:
        declared = {**self.inputs, **self.training_inputs} if self.training else self.inputs
        own = {name: Memory(*(inputs or {})[each.key]) for name, each in declared.items()}
        mask = src_tokens != self.dictionary.pad()
        if inputs and TRUE_WORDS in inputs:
            own[TRUE_WORDS] = self._mean_embeddings(*inputs[TRUE_WORDS])
        embeddings = self.method.embed(self.embed_tokens(src_tokens), own)
        gates = loss = None
        if isinstance(embeddings, Gated):
            embeddings, gates, loss = embeddings
        grounded = self.grounded(embeddings, mask, own)
        if grounded.loss is not None:
            loss = grounded.loss if loss is None else loss + grounded.loss
        sentences = torch.arange(len(mask), device=mask.device)
        return Encoded(grounded._replace(gates=grounded.gates or gates), sentences, loss)

    def grounded(self, embeddings: Tensor, mask: Tensor, inputs: dict[str, Memory]) -> Grounded:
        return self.method.ground(Memory(self.layers(embeddings, mask), mask), inputs)

    @torch.no_grad()
    def _mean_embeddings(self, tokens: Tensor, same_word: Tensor) -> Memory:
        """(B, P) tokens before hiding, and (B, N, P): which of them spell each token's word."""
        embeddings, counts = self.embed_tokens(tokens), same_word.sum(dim=-1, keepdim=True)
        means = same_word.to(embeddings.dtype) @ embeddings / counts.clamp(min=1)
        return Memory(means, counts[..., 0] > 0)

    def reorder_encoder_out(self, encoder_out: Encoded, new_order: Tensor) -> Encoded:
        return Encoded(encoder_out.grounded, encoder_out.sentences.index_select(0, new_order))


def sentences_of_beams(sentences: Tensor) -> Tensor:
    """Each sentence once if all have as many rows, side by side. Otherwise one for each row."""
    distinct, counts = sentences.unique_consecutive(return_counts=True)
    return distinct if bool((counts == counts[0]).all()) else sentences
