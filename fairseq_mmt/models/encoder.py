"""The source side of every model: embeddings, the method, and a backbone's layers."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder
from torch import Tensor, nn

from fairseq_mmt.common.errors import InputError
from fairseq_mmt.models.inputs import TRUE_WORDS, Gathered, Input
from fairseq_mmt.models.method import Grounded, Method
from fairseq_mmt.models.prefix import Embedded, check_memory, without_gaps
from fairseq_mmt.modules.memory import Memory


class Encoded(NamedTuple):
    grounded: Grounded
    # The sentence of each of the decoder's rows. A search reorders this, and copies no states.
    sentences: Tensor
    method_loss: Tensor | None = None
    # Where the source's tokens lie among ``grounded.words``, for an alignment.
    tokens: slice = slice(None)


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
        self.longest: int | None = None  # in positions, where the backbone has a limit

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor | None = None, inputs: Gathered | None = None
    ) -> Encoded:
        declared = {**self.inputs, **self.training_inputs} if self.training else self.inputs
        memories = {name: Memory(*(inputs or {})[input_.key]) for name, input_ in declared.items()}
        mask = src_tokens != self.dictionary.pad()
        if inputs and TRUE_WORDS in inputs:
            memories[TRUE_WORDS] = self._mean_embeddings(*inputs[TRUE_WORDS])
        embeddings = self.embed_tokens(src_tokens)
        embedded = Embedded.of(self.method.embed(embeddings, memories), embeddings, self.method)
        source = embedded.joined(mask)
        length, whole = mask.shape[1], source.mask.shape[1]
        if self.longest and whole > max(self.longest, length):
            raise InputError(
                f"a prefix of {whole - length:,} positions and a sentence of {length:,} are over "
                f"the backbone's limit of {self.longest:,}. Shorten one of them."
            )
        grounded = self.grounded(source, memories)
        check_memory(grounded.words, f"the words of {type(self.method).__name__}.ground")

        tokens, rated, loss = slice(whole - length, None), grounded.region_scores, embedded.loss
        if rated and rated.scores.shape[1] == whole > length:  # links are of the tokens alone
            rated = rated._replace(scores=rated.scores[:, tokens])
        if grounded.loss is not None:
            loss = grounded.loss if loss is None else loss + grounded.loss
        return Encoded(
            grounded._replace(region_scores=rated, gates=grounded.gates or embedded.gates),
            torch.arange(len(mask), device=mask.device),
            loss,
            tokens if grounded.words.mask.shape[1] == whole else slice(None),
        )

    def grounded(self, source: Memory, inputs: dict[str, Memory]) -> Grounded:
        return self.method.ground(Memory(without_gaps(self.layers, source), source.mask), inputs)

    @torch.no_grad()
    def _mean_embeddings(self, tokens: Tensor, same_word: Tensor) -> Memory:
        """(B, P) tokens before hiding, and (B, N, P): which of them spell each token's word."""
        embeddings, counts = self.embed_tokens(tokens), same_word.sum(dim=-1, keepdim=True)
        means = same_word.to(embeddings.dtype) @ embeddings / counts.clamp(min=1)
        return Memory(means, counts[..., 0] > 0)

    def reorder_encoder_out(self, encoder_out: Encoded, new_order: Tensor) -> Encoded:
        return encoder_out._replace(sentences=encoder_out.sentences.index_select(0, new_order))


def sentences_of_beams(sentences: Tensor) -> Tensor:
    """Each sentence once if all have as many rows, side by side. Otherwise one for each row."""
    distinct, counts = sentences.unique_consecutive(return_counts=True)
    return distinct if bool((counts == counts[0]).all()) else sentences
